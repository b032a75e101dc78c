"""Prints each call that it gets, with what plugins commonly read of its arguments."""

import os

from ansible import context
from ansible.plugins.callback import CallbackBase


def of_task(task):
    role = task._role.get_name() if task._role else None
    path = os.path.basename(task.get_path())
    return [task.get_name(), task.name, task.action, path, role, sorted(task.tags), task.check_mode]


def of_result(result):
    fields = {name: result._result[name] for name in ("ping", "censored") if name in result._result}
    return [result._host.get_name(), result._task.get_name(), result._task.delegate_to, result.is_changed(), fields]


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "transcript"

    def __init__(self):
        super().__init__()
        for verdict in ("ok", "failed", "skipped"):
            for name in (f"v2_runner_on_{verdict}", f"v2_runner_item_on_{verdict}"):
                setattr(self, name, lambda result, name=name, **more: self.say(name, of_result(result), more))

    def say(self, *words):
        self._display.display(" ".join(map(str, words)))

    def v2_playbook_on_start(self, playbook):
        options = [context.CLIARGS[name] for name in ("check", "tags", "forks", "subset")]
        self.say("start", playbook._file_name, [play.get_name() for play in playbook.get_plays()], options)

    def v2_playbook_on_play_start(self, play):
        variables = play.get_variable_manager().get_vars(play=play)
        self.say("play", play.get_name(), play.hosts, play.strategy, variables.get("folder"), variables["groups"]["all"])

    def v2_playbook_on_task_start(self, task, is_conditional):
        self.say("task", of_task(task))

    def v2_playbook_on_handler_task_start(self, task):
        self.say("handler", of_task(task))

    def v2_runner_on_start(self, host, task):
        # With two hosts, the order of starts and results is open.
        if host.name == "one":
            self.say("host", host.name, host.vars["ansible_connection"], sorted(group.name for group in host.get_groups()))

    def v2_playbook_on_notify(self, handler, host):
        self.say("notify", handler.get_name(), host)

    def v2_playbook_on_include(self, included):
        self.say("include", os.path.basename(included._filename), included._hosts)

    def v2_playbook_on_no_hosts_matched(self):
        self.say("nobody")

    def v2_playbook_on_stats(self, stats):
        self.say("stats", [(host, stats.summarize(host)) for host in sorted(stats.processed)], stats.custom)
