name: hookproof
description: Installs hookproof at this revision, allows its sandbox, caches the agents' releases and runs a command.
inputs:
  run:
    description: The bash command to run. `hookproof` and `hookproof-hook` stay on PATH for later steps.
    default: hookproof check
  working-directory:
    description: The folder to run it in.
    default: "."
  base:
    description: The commit to compare a plain `hookproof check` with, so that only what got worse fails. Empty for none.
    default: ${{ github.event.pull_request.base.sha }}
  prepare:
    description: A bash command that builds or installs the guard. It runs before `run`, and for the base too.
    default: ""
runs:
  using: composite
  steps:
    - name: Allow the sandbox
      run: '"$GITHUB_ACTION_PATH/ci/prepare"'
      shell: bash
    - id: source
      run: '"$GITHUB_ACTION_PATH/ci/action" key'
      shell: bash
    # Restored and saved apart, since a job that fails would otherwise save nothing.
    - id: programs
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ~/.cache/hookproof-action
        key: hookproof-${{ steps.source.outputs.key }}
    - name: Install hookproof
      run: '"$GITHUB_ACTION_PATH/ci/action" install'
      shell: bash
    - if: steps.programs.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ~/.cache/hookproof-action
        key: ${{ steps.programs.outputs.cache-primary-key }}
    - id: releases
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ~/.cache/hookproof/releases
        key: hookproof-releases-${{ runner.arch }}-${{ github.job }}-${{ hashFiles(format('{0}/hookproof.toml', inputs.working-directory), format('{0}/**/pin.json', inputs.working-directory)) }}-
    - run: '"$GITHUB_ACTION_PATH/ci/compare"'
      env:
        RUN: ${{ inputs.run }}
        PREPARE: ${{ inputs.prepare }}
        BASE: ${{ inputs.base }}
      working-directory: ${{ inputs.working-directory }}
      shell: bash
    # A saved cache never changes, so its key names what it holds. The key above finds the latest by its start.
    - id: installed
      if: ${{ !cancelled() }}
      run: '"$GITHUB_ACTION_PATH/ci/action" releases'
      shell: bash
    - if: ${{ !cancelled() && steps.installed.outputs.releases && !endsWith(steps.releases.outputs.cache-matched-key, steps.installed.outputs.releases) }}
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ~/.cache/hookproof/releases
        key: ${{ steps.releases.outputs.cache-primary-key }}${{ steps.installed.outputs.releases }}
