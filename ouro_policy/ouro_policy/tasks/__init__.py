"""The tasks by name. Each has a module of its own, and one line here."""

from ouro_policy.tasks import bite, crawl, drive, roll, stroll

TASKS = {module.TASK.name: module.TASK for module in (roll, bite, crawl, drive, stroll)}
