# Usage: bash scripts/copy_tree.sh FOLDER
# Copies the files that git does not ignore, with their times, for a build that must stay apart.
set -euo pipefail
mkdir -p "$1"
git ls-files -z --cached --others --exclude-standard |
    tar -c --null --files-from=- --format=posix --ignore-failed-read | tar -x -C "$1"
