"""What is remembered of one agent conversation between ingests, so that nothing counts twice."""

from pathlib import Path

import msgspec

from git_receipt.agents.facts import Outcome
from git_receipt.agents.witness import Memory
from git_receipt.evidence import canonical, limits
from git_receipt.evidence.events import Decider, Tokens, TurnTag
from git_receipt.evidence.redact import redact
from git_receipt.git.repo import Repo
from git_receipt.record.session import worktree_dir

# Enough for a log that lags its hooks, or that writes a message again.
_REMEMBERED = 2_000


# The names on disk are those that open conversations of earlier releases have.
class Call(
    msgspec.Struct, omit_defaults=True, rename={"digests": "forms", "reported": "heard", "written": "told"}
):
    """One tool call, as hooks and log have reported it so far. It holds no argument."""

    name: str
    shell: bool
    ids: list[str] = []
    # Salted digests of its arguments, as proposed and as sent.
    digests: list[str] = []
    # Who has reported which step, and which events are in the chain.
    reported: list[str] = []
    written: list[str] = []
    asked: Decider | None = None
    decision: tuple[bool, Decider] | None = None
    outcome: Outcome | None = None
    exit_code: int | None = None
    # The events to write once it is known to have run.
    if_run: list[tuple[str, msgspec.Raw]] = []
    starts_subagent: bool = False
    by_subagent: bool = False

    @property
    def denied(self) -> bool:
        """Whether it was refused."""
        return self.decision is not None and not self.decision[0]


class Subagent(msgspec.Struct, omit_defaults=True):
    """A subagent, and whether its usage has been found."""

    log: str | None = None
    # Whether it began, and whether it has ended, in work that is recorded here.
    began: bool = False
    due: bool = False
    # Whether any of its usage was read, and whether the main log can be taken to hold it all.
    found: bool = False
    inline: bool = True
    # A total has covered its usage, or a gap has been noted for it.
    settled: bool = False


class Conversation(msgspec.Struct):
    """The saved state of one conversation, in one worktree."""

    agent: str
    salt: str
    model: str | None = None
    # Log records from before this time belong to work that was not recorded here.
    since: str = ""
    ended: bool = False
    hooked: bool = False
    log: str | None = None
    # Bytes read of each log.
    offsets: dict[str, int] = {}
    # The adapter's memory of each log, and the time of the main log's newest fact.
    memories: dict[str, dict[str, str | None]] = {}
    logged_until: str = ""
    subagents: dict[str, Subagent] = {}
    # Those of whose start a hook has told.
    announced: list[str] = []
    calls: list[Call] = []
    # The newest requests, and who holds those that do not count here.
    requests: dict[str, Tokens] = {}
    not_ours: dict[str, str] = {}
    # By model: the conversation's own tokens, wherever they count, and the tier of the newest request.
    totals: dict[str, Tokens] = {}
    tiers: dict[str, str | None] = {}
    # In a fork: its parent's totals as of the request `carried_to`, and the requests copied from after that.
    carried: dict[str, Tokens] = {}
    carried_to: str = ""
    copied: dict[str, Tokens] = {}
    # The ledger's key for the main agent's newest request, and how many saves have claimed anything.
    last_request: str = ""
    round: int = 0
    # For an agent with no log: a turn has begun, and no usage has come since.
    awaits_usage: bool = False
    # It has ended, and the client has yet to write its total.
    awaits_total: bool = False
    seen: list[str] = []
    # What bears on its claims, and when a hook last told of a turn's end and of an answer.
    witnessed: Memory = msgspec.field(default_factory=Memory)
    stopped_at: str = ""
    answered_at: str = ""
    # When its newest turns began, with their tags, and whether the last one's words are kept for readers.
    turns: list[tuple[str, str]] = []
    keeps_words: bool = False
    # The spool files in the last save, in case a crash left them there.
    spooled: list[str] = []
    # Salted digests of the newest payloads that have an identity, oldest first.
    received: dict[str, None] = {}

    def turn_at(self, at: str) -> TurnTag:
        """The tag of the turn that was running then."""
        begun = [tag for began, tag in self.turns if began <= at]
        return begun[-1] if begun else msgspec.UNSET

    def has_received(self, identity: bytes) -> bool:
        """Notes a payload's identity. True if it had been noted before."""
        digest = canonical.digest(self.salt.encode() + identity)[:16]
        if digest in self.received:
            return True
        self.received[digest] = None
        if len(self.received) > limits.INPUT_EVENTS:
            del self.received[next(iter(self.received))]
        return False


def path(repo: Repo, session: str) -> Path:
    """Where the state of the conversation with this id is saved."""
    return worktree_dir(repo) / "conversations" / canonical.digest(session.encode(errors="replace"))[:32]


def trimmed(conversation: Conversation) -> Conversation:
    """The state to save: redacted, and without what no later report can refer to."""

    def settled(call: Call) -> bool:
        return (
            "log finished" in call.reported
            and call.outcome != "background"
            and ("hook" in " ".join(call.reported) or not conversation.hooked)
        )

    calls = conversation.calls
    kept = [call for call in calls[:-50] if not settled(call)][-_REMEMBERED:] + calls[-50:]
    # An adapter can be holding a command that has yet to finish.
    memories = {
        log: {key: text and redact(text) for key, text in list(memory.items())[-50:]}
        for log, memory in conversation.memories.items()
        if memory
    }
    requests = dict(list(conversation.requests.items())[-_REMEMBERED // 10 :])
    not_ours = {key: holder for key, holder in conversation.not_ours.items() if key in requests}
    return msgspec.structs.replace(
        conversation,
        memories=memories,
        not_ours=not_ours,
        calls=kept,
        requests=requests,
        seen=conversation.seen[-100:],
    )
