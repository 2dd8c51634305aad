"""Sizes past which input is refused. Each is far above real use; docs/format.md lists them."""

MIB = 1 << 20

BUNDLE_BYTES = 4 * MIB
NOTE_BYTES = 16 * MIB
ARTIFACT_BYTES = 64 * MIB
SEGMENT_EVENTS = 5_000
SESSION_EVENTS = 2_000_000
# Of those, the last are kept for the recorder's own, so that a full session can still be stopped.
RESERVED_EVENTS = 100_000
PATCH_PATHS = 100_000
TREE_ENTRIES = 1_000_000
TREE_DEPTH = 200
TEXT_CHARACTERS = 4_000
LOG_LINE_BYTES = 32 * MIB
INPUT_EVENTS = 10_000
POLICY_BYTES = 1 * MIB
GATE_OUTPUT_BYTES = 64 * 1024
# A longer prompt or answer is kept cut short.
WORDS_CHARACTERS = 64_000
PRIVATE_FILE_BYTES = 4 * MIB
UNTRACKED_FILE_BYTES = 32 * MIB
UNTRACKED_FOLDER_BYTES = 256 * MIB
UNTRACKED_FOLDER_FILES = 20_000
