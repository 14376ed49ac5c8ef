"""The prefix of each command under `ros2 launch`: `guard.py LAUNCH_PID ours|other COMMAND...`.

`ros2 launch` leaves its nodes running when it is terminated or killed, so each is tied to it here.
Ctrl-C is held back from our nodes until `run_node` can take it, since it would end their imports
in a traceback. Both settings outlast the `exec`.
"""

import os
import signal
import sys


def main() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    from ouro_common.signals import end_with_parent

    launch_pid, whose, *command = sys.argv[1:]
    end_with_parent()
    if os.getppid() != int(launch_pid):  # The launch died before it could be watched.
        return
    if whose != "ours":
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
