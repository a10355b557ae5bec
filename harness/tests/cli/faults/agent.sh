#!/bin/bash
# Stands in for either agent, and does what the file `act` in the scenario's workspace says.
case $1 in
  --version) echo 9.0.0 ;;
  *)
    # shellcheck source=/dev/null
    . ./act
    ;;
esac
