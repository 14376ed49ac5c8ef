import subprocess
import sys
import threading

from ouro_common.messages import collected, notify, shown_by, warn


def warn_from_a_thread(text):
    thread = threading.Thread(target=warn, args=[text])
    thread.start()
    thread.join()


def test_a_result_carries_each_of_its_own_warnings_once():
    with collected(all_threads=True) as everything:
        warn("Before.")
        with collected() as own:
            for text in ("100 % doubtful.", "Assumed.", "Assumed."):
                warn(text)
            notify("Compiling.")
            warn_from_a_thread("Another job.")
    warn("After.")
    assert own == ["100 % doubtful.", "Assumed."]
    assert everything == ["Before.", *own, "Another job."]


def test_a_listener_hears_every_thread_and_tells_notices_apart():
    warnings, notices = [], []
    with shown_by(warnings.append, notices.append), collected():
        notify("Compiling.")
        warn_from_a_thread("Doubtful.")
    warn("After.")
    assert (warnings, notices) == (["Doubtful."], ["Compiling."])


def test_a_quiet_collection_is_heard_by_no_listener():
    heard = []
    with shown_by(heard.append), collected(quiet=True) as kept:
        warn("Doubtful.")
    assert (heard, kept) == ([], ["Doubtful."])


def test_a_script_with_no_listener_still_sees_a_collected_warning():
    code = "from ouro_common.messages import *\nwith collected(): warn('Doubtful.')"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert ran.stderr == "Doubtful.\n"
