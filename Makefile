# Shortcuts over CMake. Each target installs what it needs.
#
#   make            build/taper and build/taper-mpi
#   make demo       reads handwritten digits with a trained model
#   make demo-train trains that model from random weights, and then does the same
#   make test       the tests; SUITES="core api" chooses folders of tests/
#   make sanitize   the same under ASan and UBSan
#   make parity     the live comparison with PyTorch; PARITY="--only conv" narrows it
#   make sweep      the same for whole models of torchvision, timm and transformers; SWEEP narrows it
#   make operators  rewrites docs/operators.md
#   make tailor     the checks of tailored builds, with their size budget
#   make cross      a tailored runner for 64-bit Arm, under qemu-user
#   make bench      the race against other runtimes; BENCH="--threads 2" passes options
#   make bench-process   start, memory, threads and size
#   make microbench single kernels beside the machine's limits
#   make lint       clang-format, clang-tidy, ruff and mypy

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
SUITES ?=
PARITY ?=
BENCH ?=
SWEEP ?=

BUILD_PACKAGES := g++ cmake ninja-build zlib1g-dev libyaml-cpp-dev libhwy-dev rapidjson-dev libcli11-dev
BUILD_PACKAGES += libopenmpi-dev openmpi-bin
TEST_PACKAGES := $(BUILD_PACKAGES) libgtest-dev libgmock-dev python3
LINT_PACKAGES := $(TEST_PACKAGES) libbenchmark-dev clang-format-14 clang-tidy-14 python3-venv

# CMake reads this only for a new build folder. CMAKE_CXX_COMPILER_LAUNCHER=ccache works the same way.
export CMAKE_GENERATOR ?= Ninja

configure = cmake -S . -B $(BUILD) --log-level=WARNING -DTAPER_MPI=ON $(CMAKE_FLAGS)
compile = cmake --build $(BUILD) --parallel $(JOBS) --target

.PHONY: all demo demo-train test sanitize parity sweep operators tailor cross bench bench-process microbench lint clean
.NOTPARALLEL:

all:
	@scripts/install-packages $(BUILD_PACKAGES)
	$(configure)
	$(compile) taper_cli taper_mpi

demo: all
	$(compile) digits
	$(BUILD)/digits examples/digits/digits.pt2 examples/digits/held_out.txt

demo-train: all
	$(compile) digits
	$(BUILD)/taper train examples/digits/untrained.pt2 --eval-model examples/digits/digits.pt2 \
	  --data examples/digits/seen.safetensors --validation examples/digits/held_out.safetensors \
	  --probabilities --epochs 15 -o $(BUILD)/trained.pt2
	$(BUILD)/digits $(BUILD)/trained.pt2 examples/digits/held_out.txt

test:
	@scripts/install-packages $(TEST_PACKAGES)
	$(configure) -DTAPER_TESTS=ON
	$(compile) $(or $(SUITES:=_test),all)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error --timeout 300 \
	  $(if $(SUITES),--label-regex '^($(subst $() ,|,$(strip $(SUITES))))$$')

sanitize:
	$(MAKE) test BUILD=$(BUILD)-sanitize CMAKE_FLAGS="$(CMAKE_FLAGS) -DTAPER_SANITIZE=address,undefined"

parity: all
	scripts/torch-python tests/parity/run.py --taper $(BUILD)/taper $(PARITY)
	scripts/torch-python tests/parity/run.py --taper $(BUILD)/taper --mode grad --subset gradients
	scripts/torch-python tests/parity/training.py --taper $(BUILD)/taper

sweep: all
	scripts/torch-python --models tests/sweep/run.py --taper $(BUILD)/taper $(SWEEP)

operators: all
	scripts/operators_page.py $(BUILD)/taper

tailor_tests = TAPER_BUILD=$(BUILD) python3 -B -m unittest discover tests/tailor

tailor: all
	@scripts/install-packages python3
	$(compile) acme
	$(tailor_tests)

cross: all
	@scripts/install-packages python3 g++-aarch64-linux-gnu qemu-user
	scripts/arm-zlib $(BUILD)/arm-zlib
	TAPER_ARM_ROOT=$(abspath $(BUILD))/arm-zlib $(tailor_tests) --pattern cross_aarch64.py

bench: all
	bench/python bench/race.py --build $(BUILD) $(BENCH)

bench-process: all
	@scripts/install-packages time
	$(compile) probe
	bench/python bench/process.py --build $(BUILD)
	bench/python bench/sizes.py --build $(BUILD)

microbench:
	@scripts/install-packages $(BUILD_PACKAGES) libbenchmark-dev python3
	$(configure) -DTAPER_MICROBENCH=ON
	$(compile) microbench
	python3 bench/kernels.py --build $(BUILD)

lint:
	@scripts/install-packages $(LINT_PACKAGES)
	$(configure) -DTAPER_TESTS=ON -DTAPER_MICROBENCH=ON
	scripts/lint $(BUILD)

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize
