#!/bin/sh
# Install, commit, push, squash and verify in scratch repositories, then a tampered commit being caught. Run it with `make demo`.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset XDG_CONFIG_HOME GIT_CONFIG_GLOBAL GIT_DIR GIT_WORK_TREE
export GIT_CONFIG_NOSYSTEM=1

as() {
	export HOME="$scratch/home-$1"
	mkdir -p "$HOME"
	git config --global user.name "$1"
	git config --global user.email "$1@example.com"
	git config --global init.defaultBranch main
	printf '\n# As the %s\n' "$1"
}
run() {
	printf '\n$ %s\n' "$1"
	eval "$1"
}

as author
cd "$scratch"
git init -q --bare origin.git
git clone -q origin.git work 2>/dev/null
cd work
echo 'echo Hello' >greet.sh
printf '[gates.test]\nrun = "sh greet.sh | grep Hello"\n' >.git-receipt.toml
run 'git receipt install'
git add -A
git commit -qm 'Adopt git-receipt' 2>/dev/null
git push -q --no-verify -u origin main 2>/dev/null
run 'git switch -qc greeting && echo "echo Hello, world" >greet.sh'
run 'git commit -qam "Greet the world"'
run 'git push -q origin greeting'

as forge
cd "$scratch"
run 'git clone -q origin.git forge && cd forge'
run 'git merge -q --squash origin/greeting && git commit -qm "Greet the world (#1)" && git push -q origin main :greeting'

as reviewer
cd "$scratch"
run 'git clone -q --no-local origin.git fresh && cd fresh && git receipt verify'

as intruder
run 'echo "echo backdoor" >>greet.sh'
run 'git commit -qa --amend --no-edit'
if run 'git receipt verify'; then
	echo 'The tampered commit passed.' >&2
	exit 1
fi
printf '\nThe tampered commit was caught.\n'
