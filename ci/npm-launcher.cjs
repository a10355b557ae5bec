#!/bin/sh
# The `hookproof` of the npm package. It becomes the native program, which lies in this platform's package.
set -eu

platform=$(uname -sm | sed 's/Linux /linux-/; s/Darwin /darwin-/; s/x86_64/x64/; s/aarch64/arm64/')
folder=$(readlink -f "$0")
# Where Node would look for it.
while [ -n "$folder" ]; do
  folder=${folder%/*}
  program=$folder/node_modules/@hookproof/$platform/bin/hookproof
  [ ! -x "$program" ] || exec "$program" "$@"
done
echo "error: @hookproof/$platform is not installed. Install hookproof with its optional packages." \
  "There are packages for Linux and macOS, on x64 and arm64." >&2
exit 3
