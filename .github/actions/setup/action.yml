name: Set up
description: Installs Rust, restores the cache, and puts redloop on the PATH

inputs:
  profile:
    description: The cargo profile that redloop is built with
    default: dev
  cargo-mutants:
    description: Whether to install cargo-mutants
    default: "false"

runs:
  using: composite
  steps:
    - run: |
        rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
        rustup default 1.95
      shell: bash
    - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: |
          ~/.cargo/registry
          ~/.cargo/tools
          target
          !target/tmp
        key: ${{ runner.os }}-${{ github.workflow }}-${{ github.job }}-${{ hashFiles('Cargo.lock', '.github/actions/setup/action.yml') }}
    - if: inputs.cargo-mutants == 'true'
      run: |
        cargo install --locked --root ~/.cargo/tools cargo-mutants@27.1.0
        echo ~/.cargo/tools/bin >> "$GITHUB_PATH"
      shell: bash
    - run: |
        cargo build --locked --workspace --profile "$PROFILE"
        echo "$PWD/target/${PROFILE/#dev/debug}" >> "$GITHUB_PATH"
      shell: bash
      env:
        PROFILE: ${{ inputs.profile }}
