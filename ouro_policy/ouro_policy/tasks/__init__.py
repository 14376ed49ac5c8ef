"""The tasks by name. Each has a module of its own, and one line here."""

from ouro_common.errors import choose
from ouro_policy.tasks import bite, crawl, drive, roll, stroll
from ouro_policy.tasks.task import Task

TASKS = {module.TASK.name: module.TASK for module in (roll, bite, crawl, drive, stroll)}


def task_named(name: str) -> Task:
    return choose("task", name, TASKS)
