"""OpenCode, which has no command hooks. A plugin of ours, hooks/opencode.js, sends the neutral events."""

from git_receipt.agents import neutral

ADAPTER = neutral.adapter("opencode")._replace(
    home_variable="XDG_CONFIG_HOME",
    folder_in_variable="opencode",
    home_folder=".config/opencode",
    settings="plugins/git-receipt.js",
    plugin="opencode.js",
    trust_step="OpenCode loads the plugin when it next starts.",
)
