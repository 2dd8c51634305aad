"""Opens private detail for a reader. A document counts only under the digest that a signed event gives for it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from git_receipt.errors import BadEvidence, ReceiptError
from git_receipt.evidence import canonical, limits
from git_receipt.evidence.canonical import Output
from git_receipt.evidence.patch import TurnId
from git_receipt.policy import reader_keys
from git_receipt.store import private
from git_receipt.store.private import File
from git_receipt.store.reader import Store
from git_receipt.store.withheld import Withheld, content_of, text_of

if TYPE_CHECKING:
    from git_receipt.signing.identities import Keyring

# Where a turn's files fail in several ways, the first of these is the one to tell.
Reason = Literal[
    "locked-key", "agent-only", "not-fetched", "altered", "not-signed", "too-large", "too-many", "no-key"
]
# Of one turn, in one log, so that a flood in one log hides nothing in another. Past it the problem is `too-many`.
_FILES = 1000
# Each costs a key exchange, and pyrage parses a header in quadratic time. Past either the problem is `too-large`.
_RECIPIENTS = 500
_HEADER_BYTES = 64 * 1024
# A header for over about 35 readers is slow to try. Past so many for one turn, the problem is `too-many`.
_SLOW_HEADER_BYTES = 4096
_SLOW_FILES = 16
_AGAIN = "Ask its author or another reader to run `git receipt disclose --to KEY` with your public key."


class Problem(Output, frozen=True):
    """Why detail that is in git cannot be shown."""

    reason: Reason
    cause: str
    next: str


_NO_KEY = Problem(
    "no-key",
    "none of your keys opens the private detail",
    "Pass a reader's key with --identity, or have a reader run `git receipt disclose --to KEY` with yours"
    " and then run `git receipt fetch`.",
)
_AGENT_ONLY = Problem(
    "agent-only",
    "your key for the private detail is only in ssh-agent, which cannot decrypt",
    "Pass its private key file with --identity.",
)
_ALTERED = Problem("altered", "an encrypted file was altered or damaged, so it is not shown", _AGAIN)
_NOT_SIGNED = Problem(
    "not-signed",
    "an encrypted file holds text that does not match the signed digest, so it is not shown",
    _AGAIN,
)
_TOO_LARGE = Problem(
    "too-large",
    f"an encrypted file is too large to open: over {limits.PRIVATE_FILE_BYTES // limits.MIB} MiB,"
    f" {_RECIPIENTS} recipients or {_HEADER_BYTES // 1024} KiB of header",
    _AGAIN,
)
_TOO_MANY = Problem(
    "too-many",
    "one turn has too many encrypted files, and some were not tried",
    "Find who added them with `git log --glob=refs/receipts -- private`. " + _AGAIN,
)


class _Stored(NamedTuple):
    file: File
    blob: str


class _Listing(NamedTuple):
    # By the sequence number of a turn's start, or of a gate's result.
    files: dict[int, list[_Stored]]
    cut_short: set[int]


class Private:
    """The detail that this person can read. Keys are loaded and files opened only on need, and only in memory."""

    def __init__(
        self, store: Store, identities: Sequence[Path] = (), may_prompt: bool = False, local: bool = True
    ) -> None:
        """Raises ReceiptError if one of `identities` holds no key. `may_prompt` applies only at a terminal.

        Without `local`, it leaves out what is withheld on this machine, which no reader may ever have had.
        """
        self._store, self._identities, self._may_prompt = store, identities, may_prompt
        self._withheld = cache(lambda session: Withheld(store.repo, session).documents() if local else {})
        self._names_here = cache(lambda session: {_name([one]) for one in self._withheld(session)})
        self._listing = cache(self._list)
        self._opened = cache(self._open)
        self._fetched: set[str] = set()
        self._slow_files = Counter[TurnId]()
        self._lists: dict[str, list[str]] = {}
        if identities:
            _ = self._keyring

    @cached_property
    def _keyring(self) -> "Keyring":
        from git_receipt.signing.identities import Keyring

        return Keyring(self._store.repo, self._identities, self._may_prompt)

    def text(self, session: str, sha256: str, sequence: int | None = None) -> str | None:
        """The prompt, answer, command or gate output with this signed digest, or None if it cannot be read.

        `sequence`, that of the turn's start or the gate's result, saves opening the session's other files.
        """
        return text_of(self.content(session, sha256, sequence))

    def content(self, session: str, sha256: str, sequence: int | None = None) -> object | None:
        """What the withheld document with this digest holds, from this machine, a disclosure or an age file."""
        with suppress(BadEvidence):
            document = self._in_clear(session, sha256) or self._decrypted(session, sha256, sequence)
            return content_of(document) if document else None
        return None

    def _in_clear(self, session: str, sha256: str) -> bytes | None:
        with suppress(BadEvidence):
            return self._withheld(session).get(sha256) or self._store.artifact(sha256)
        return None

    def _decrypted(self, session: str, sha256: str, sequence: int | None) -> bytes | None:
        by_turn = self._listing(session).files
        files = [
            stored for at in (by_turn if sequence is None else [sequence]) for stored in by_turn.get(at, ())
        ]
        # A prompt or an answer has a file to itself, whose name gives it away.
        alone = _name([sha256])
        for stored in sorted(files, key=lambda stored: stored.file.content != alone):
            opened = self._opened(stored)
            if isinstance(opened, dict) and sha256 in opened:
                return opened[sha256]
        return None

    def opened(self, turn: TurnId) -> list[tuple[list[str], dict[str, bytes]]]:
        """Each file of the turn that opens: the keys that it lists, and its documents by digest, signed or not."""
        results = ((stored.file, self._opened(stored)) for stored in self._of_turn(turn))
        return [(self._listed(file), found) for file, found in results if isinstance(found, dict)]

    def files(self, turn: TurnId) -> list[File]:
        """The names of the encrypted files of a turn or a gate run, true or false."""
        return list(dict.fromkeys(stored.file for stored in self._of_turn(turn)))

    def readers(self, turn: TurnId) -> list[str]:
        """The keys that the turn's files say they are encrypted to. Nobody has signed this list."""
        return list(dict.fromkeys(key for file in self.files(turn) for key in self._listed(file)))

    def problem(self, turn: TurnId, signed: Collection[str] | None = None) -> Problem | None:
        """Why some of the turn's encrypted detail cannot be read. None if all of it can, or if there is none.

        `signed` are the digests in the turn's events. With them, no false file counts once all can be read.
        """
        if signed is not None and all(self.content(turn.session, one, turn.sequence) for one in signed):
            return None
        here = self._names_here(turn.session)
        opened = {s: self._opened(s) for s in self._of_turn(turn) if s.file.content not in here}
        whole = {s.file.content: found for s, found in opened.items() if _is_as_named(s.file, found)}
        problems = [
            found if isinstance(found, Problem) else _NOT_SIGNED
            for stored, found in opened.items()
            if stored.file.content not in whole
        ]
        if whole and signed and not any(self.content(turn.session, one, turn.sequence) for one in signed):
            problems.append(_NOT_SIGNED)
        if turn.sequence in self._listing(turn.session).cut_short:
            problems.append(_TOO_MANY)
        return min(problems, key=lambda problem: get_args(Reason).index(problem.reason), default=None)

    def _of_turn(self, turn: TurnId) -> list[_Stored]:
        return self._listing(turn.session).files.get(turn.sequence, [])

    def _list(self, session: str) -> _Listing:
        found: dict[_Stored, None] = {}
        listing = _Listing({}, set())
        for root in dict.fromkeys(self._store.roots.values()):
            counts = Counter[int]()
            for file, (blob, *_) in private.of_session(self._store, session, [root]).items():
                counts[file.sequence] += 1
                if counts[file.sequence] <= _FILES:
                    found[_Stored(file, blob)] = None
                else:
                    listing.cut_short.add(file.sequence)
        for stored in found:
            listing.files.setdefault(stored.file.sequence, []).append(stored)
        return listing

    def _listed(self, file: File) -> list[str]:
        if file.readers not in self._lists:
            # Anyone can write such a list, so only what is a key gets through.
            listed = map(reader_keys.split, private.readers(self._store, file))
            self._lists[file.readers] = [parts[0] for parts in listed if parts]
        return self._lists[file.readers]

    def _blobs(self, session: str) -> Iterator[str]:
        return (stored.blob for files in self._listing(session).files.values() for stored in files)

    def _open(self, stored: _Stored) -> dict[str, bytes] | Problem:
        """The file's documents by their digests, or why it does not open."""
        objects, keyring = self._store.objects, self._keyring
        try:
            if stored.file.session not in self._fetched:
                self._fetched.add(stored.file.session)
                objects.prefetch(self._blobs(stored.file.session))
            is_too_large = objects.size(stored.blob) > limits.PRIVATE_FILE_BYTES
            encrypted = None if is_too_large else objects.read(stored.blob)
        except ReceiptError as error:
            return Problem("not-fetched", f"an encrypted file cannot be had: {error.cause}", error.remedy)
        plain = _TOO_LARGE if encrypted is None else self._decrypt(encrypted, stored.file.turn)
        if isinstance(plain, bytes):
            return {canonical.digest(line): line for line in plain.split(b"\n") if line}
        if plain == _NO_KEY and not keyring.keys.keys().isdisjoint(self._listed(stored.file)):
            return _ALTERED
        return plain

    def _decrypt(self, encrypted: bytes, turn: TurnId) -> bytes | Problem:
        from git_receipt.signing import age

        header = age.header(encrypted)
        if not header:
            return _ALTERED
        if len(header) > _HEADER_BYTES or header.count(b"\n-> ") > _RECIPIENTS:
            return _TOO_LARGE
        if len(header) > _SLOW_HEADER_BYTES:
            self._slow_files[turn] += 1
            if self._slow_files[turn] > _SLOW_FILES:
                return _TOO_MANY
        return _try_keys(encrypted, age.tags(header), self._keyring)


def _name(digests: Iterable[str]) -> str:
    """What the name of a file with exactly these documents has for its content."""
    return File.of("", 0, digests, ()).content


def _is_as_named(file: File, opened: dict[str, bytes] | Problem) -> bool:
    return isinstance(opened, dict) and _name(opened) == file.content


def _try_keys(encrypted: bytes, tags: set[str], keyring: "Keyring") -> bytes | Problem:
    from git_receipt.signing import age

    problem = None
    # Locked keys come last, so nobody is asked for a passphrase that another key makes needless.
    for key in keyring.candidates(tags):
        identity = keyring.identity(key)
        if identity is None:
            state = "is locked with a passphrase" if key.is_locked else "is damaged"
            step = "Run this at a terminal and give the passphrase, or pass another key with --identity."
            problem = Problem("locked-key", f"your key {key.path} is a reader's, but it {state}", step)
            continue
        try:
            plain = age.decrypt(encrypted, identity)
        except ValueError:
            problem = _ALTERED
            continue
        if plain is not None:
            return plain
    if problem:
        return problem
    return _AGENT_ONLY if tags and tags & keyring.tags_in_agent else _NO_KEY
