"""Load and evaluate launch files on a bare Python, and print the nodes that they would start.

No registry has ROS's `launch`, so the few classes that our files use are stood in for here, as
Jazzy's behave. `test_ros_route.py` runs the real ones, where a ROS install is sourced.
Its argument is a JSON list of steps: ["include", FILE, ARGUMENTS], ["push", NAMESPACE],
["let", CONFIGURATIONS] and ["group", STEPS].
"""

import json
import logging
import runpy
import sys
from types import SimpleNamespace

context = SimpleNamespace(launch_configurations={}, argv=[])
nodes, warnings = [], []


def visit(actions):
    for action in actions:
        visit(action() or [])


def get_logger(name):
    logger = logging.getLogger(name)
    logger.filters = [lambda record: warnings.append(record.getMessage()) or True]
    return logger


def group(actions):
    def scoped():
        outer = context.launch_configurations
        context.launch_configurations = outer.copy()
        visit(actions)
        context.launch_configurations = outer

    return scoped


def declare(name, default_value, description):
    def fill_in():
        context.launch_configurations.setdefault(name, default_value)

    return fill_in


def node(on_exit, prefix, parameters, **facts):
    return lambda: nodes.append(facts | {"parameters": parameters[0]})


class Include:
    def __init__(self, file, arguments):
        self._file, self.launch_arguments = file, arguments.items()

    def __call__(self):
        context.launch_configurations.update(self.launch_arguments)
        return runpy.run_path(self._file)["generate_launch_description"]()


def push(namespace):
    def prefix():
        scope = context.launch_configurations
        scope["ros_namespace"] = f"{scope.get('ros_namespace', '')}/{namespace}"

    return prefix


def let(configurations):
    return lambda: context.launch_configurations.update(configurations)


def actions_of(steps):
    kinds = {"include": Include, "push": push, "let": let}
    kinds["group"] = lambda inner: group(actions_of(inner))
    return [kinds[kind](*rest) for kind, *rest in steps]


sys.modules.update(
    {
        "launch": SimpleNamespace(LaunchContext=object, LaunchDescription=list),
        "launch.actions": SimpleNamespace(
            DeclareLaunchArgument=declare,
            GroupAction=group,
            IncludeLaunchDescription=Include,
            RegisterEventHandler=lambda handler: list,
            OpaqueFunction=lambda function, args: lambda: function(context, *args),
            Shutdown=object,
        ),
        "launch.event_handlers": SimpleNamespace(OnShutdown=dict),
        "launch.utilities": SimpleNamespace(
            normalize_to_list_of_substitutions=str, perform_substitutions=lambda _, text: text
        ),
        "launch.logging": SimpleNamespace(get_logger=get_logger),
        "launch_ros.actions": SimpleNamespace(Node=node),
        "launch_ros.parameter_descriptions": SimpleNamespace(
            ParameterValue=lambda value, value_type: value_type(value)
        ),
    }
)
visit(actions_of(json.loads(sys.argv[1])))
print(json.dumps({"nodes": nodes, "scope": context.launch_configurations, "warnings": warnings}))
