# Checks CUDA code on a runner with no GPU, and shows the findings on their lines in pull requests.
# Copy this into .github/workflows/, and set the repository variable WARPSTEP_GIT_URL. It expects a
# CMake project whose tests come from warpstep_add_test.
name: warpstep
on: [push, pull_request]

permissions:
  contents: read
  security-events: write

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4

      - name: Install warpstep and nvcc
        env:
          WARPSTEP_GIT_URL: ${{ vars.WARPSTEP_GIT_URL }}
        run: |
          git clone --depth 1 "$WARPSTEP_GIT_URL" "$RUNNER_TEMP/warpstep"
          cd "$RUNNER_TEMP/warpstep"
          scripts/setup build
          scripts/build -DBUILD_TESTING=OFF
          sudo cmake --install build
          echo "$PWD/.tools/toolkit/bin" >> "$GITHUB_PATH"

      - name: Build
        run: |
          cmake -S . -B build -DCMAKE_CUDA_ARCHITECTURES=90 -DCMAKE_CUDA_FLAGS=-lineinfo
          cmake --build build --parallel

      - name: Test
        id: test
        run: ctest --test-dir build --output-on-failure

      - name: Merge the reports
        id: merge
        if: ${{ !cancelled() && steps.test.outcome != 'skipped' }}
        run: |
          warpstep report --format sarif build/warpstep-reports/*.json > warpstep.sarif || [ -s warpstep.sarif ]

      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && steps.merge.outcome == 'success' }}
        with:
          sarif_file: warpstep.sarif
