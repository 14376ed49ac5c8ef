"""Using a viser page as a person does."""


def number_box(page, label, index=0):
    """The box beside a label; `index` chooses among a vector's three."""
    name = page.get_by_text(label, exact=True).filter(visible=True).last
    return name.locator(f"xpath=following::input[@type='text'][{index + 1}]")


def type_number(page, label, text, then="Enter", index=0):
    """Replaces a box's text key by key, and ends with the key `then`, if any."""
    box = number_box(page, label, index)
    box.focus()
    page.keyboard.press("ControlOrMeta+a")
    if text == "":
        page.keyboard.press("Backspace")
    page.keyboard.type(str(text))
    if then:
        page.keyboard.press(then)
    return box


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()
