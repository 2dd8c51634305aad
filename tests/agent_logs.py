"""Small logs in each client's shapes, made by hand. A request's `tokens` are its input; its output is a hundredth."""

import json
from itertools import count
from pathlib import Path

_clock = count()


def write(path, *records):
    """Appends the records to a log, and returns its path."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def _dated(**fields):
    minutes, seconds = divmod(next(_clock), 60)
    return {"timestamp": f"2026-03-01T{minutes // 60:02}:{minutes % 60:02}:{seconds:02}.000Z"} | fields


class ClaudeLog:
    MODEL = "claude-sonnet-4-5-20250929"

    def __init__(self, session):
        self.common = {"sessionId": session, "cwd": "/project"}

    def request(self, name, tokens, command=None, tool="Bash", **usage):
        content = [{"type": "tool_use", "id": name, "name": tool, "input": {"command": command}}]
        usage |= {"input_tokens": tokens, "output_tokens": tokens // 100}
        message = {"id": name, "model": self.MODEL, "usage": usage, "content": content if command else []}
        return _dated(type="assistant", message=message, **self.common)

    def result(self, name, details=None, error=None):
        block = {"type": "tool_result", "tool_use_id": name, "content": error or "", "is_error": bool(error)}
        details = details or {"stdout": ""}
        return _dated(type="user", message={"content": [block]}, toolUseResult=details, **self.common)

    def progress(self, subagent, record):
        data = {"type": "agent_progress", "agentId": subagent, "message": record}
        return _dated(type="progress", data=data, **self.common)

    def total(self, tokens, model=MODEL):
        counts = {"inputTokens": tokens, "outputTokens": tokens // 100}
        cache = {"cacheReadInputTokens": 0, "cacheCreationInputTokens": 0}
        return {"type": "cost-state", "modelUsage": {model: counts | cache}}


class CodexLog:
    def __init__(self, folder, thread, total=0):
        self.thread, self.total = thread, total
        self.path = folder / f"sessions/2026/03/01/rollout-2026-03-01T00-00-00-{thread}.jsonl"

    def meta(self, root=None, **fields):
        source = {"subagent": {}} if root else "exec"
        meta = {"id": self.thread, "session_id": root or self.thread, "cwd": "/project", "source": source}
        return _dated(type="session_meta", payload=meta | fields)

    def request(self, name, tokens):
        self.total += tokens
        usage, total = ({"input_tokens": n, "output_tokens": n // 100} for n in (tokens, self.total))
        payload = {"response_id": name, "model": "gpt-5", "usage": usage, "thread_token_usage": total}
        return _dated(type="token_usage_record", payload=payload)

    def event(self, kind, **fields):
        return _dated(type="event_msg", payload={"type": kind, **fields})

    def command(self, name, command, code):
        status = "failed" if code else "completed"
        item = {"id": name, "command": ["bash", "-lc", command], "status": status, "exit_code": code}
        return self.event("item_completed", item=item | {"type": "CommandExecution"})

    def spawn(self, name, thread):
        call = {"type": "function_call", "name": "spawn_agent", "arguments": "{}", "call_id": name}
        item = {"type": "SubAgentActivity", "id": name, "agent_thread_id": thread}
        steps = (
            self.event("item_completed", item=item | {"kind": kind}) for kind in ("started", "completed")
        )
        return _dated(type="response_item", payload=call), *steps


class GeminiLog:
    def header(self, session, kind="main"):
        return {"sessionId": session, "projectHash": "0" * 64, "kind": kind}

    def request(self, name, tokens, *calls):
        counts = {"input": tokens, "output": tokens // 100}
        return _dated(type="gemini", id=name, model="gemini-2.5-pro", tokens=counts, toolCalls=calls)

    def command(self, name, output, code=0):
        ending = f"\nExit Code: {code}" if code else ""
        response = {"output": f"Output: {output}{ending}\nProcess Group PGID: 7"}
        call = {"id": name, "name": "run_shell_command", "args": {"command": name}, "status": "success"}
        return call | {"result": [{"functionResponse": {"response": response}}], "resultDisplay": output}

    def delegation(self, name, subagent):
        return {"id": name, "name": "invoke_agent", "args": {}, "status": "success", "agentId": subagent}


class CopilotLog:
    def record(self, kind, subagent=None, /, **data):
        record = _dated(type=kind, data=data, id=f"e{next(_clock)}")
        return record | {"agentId": subagent} if subagent else record

    def start(self, session):
        return self.record("session.start", sessionId=session, context={"cwd": "/project"})

    def request(self, tokens, subagent=None):
        usage = {"model": "gpt-4.1", "inputTokens": tokens, "outputTokens": tokens // 100}
        return self.record("session.usage_record", subagent, usage=usage)

    def total(self, tokens):
        usage = {"inputTokens": tokens, "outputTokens": tokens // 100}
        return self.record("session.shutdown", modelMetrics={"gpt-4.1": {"usage": usage}})
