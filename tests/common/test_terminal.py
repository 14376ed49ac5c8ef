from ouro_common import terminal


def test_a_table_keeps_users_text_whole_and_aligned():
    rows = [("name", "m"), ("[red]膝:smile:", 12.5), ("x" * 200, 1)]
    assert terminal.table(rows[:2], right=[1]) == "name               m\n[red]膝:smile:  12.5"
    assert terminal.table(rows).endswith("x" * 200 + "  1")


def test_a_log_gets_progress_only_now_and_then(capsys, monkeypatch):
    with terminal.progress("Solving") as show:
        show(0.5)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(terminal, "_LOG_PERIOD_S", 0)
    with terminal.progress("Solving") as show:
        show(1, 4)
    assert capsys.readouterr() == ("", "Solving: 25%\n")
