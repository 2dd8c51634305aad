"""The files that tell an agent what to do, in any folder of the repository."""

NAMES = (
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    "SKILL.md",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
    ".mcp.json",
    "opencode.json",
    ".vscode/mcp.json",
    ".github/copilot-instructions.md",
)
FOLDERS = (
    ".agents",
    ".claude",
    ".clinerules",
    ".codex",
    ".cursor",
    ".gemini",
    ".opencode",
    ".windsurf",
    *(f".github/{name}" for name in ("agents", "hooks", "instructions", "prompts", "skills")),
)
_ENDINGS = tuple(f"/{name}" for name in NAMES)


def is_instruction(path: str) -> bool:
    """Whether agents take instructions from a file at this path."""
    rooted = "/" + path
    return rooted.endswith(_ENDINGS) or (
        "/." in rooted and any(f"/{folder}/" in rooted for folder in FOLDERS)
    )
