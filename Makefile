# Shortcuts over CMake. Each target installs what it needs.
#
#   make            build/taper, build/taper-mpi and the libraries
#   make install    into PREFIX, by default /usr/local
#   make deb        Debian packages in build/dist
#   make wheel      the Python package in build/dist
#   make demo       reads handwritten digits with a trained model
#   make demo-train trains that model from random weights, and then does the same
#   make test       the tests; SUITES="core api" chooses folders of tests/, and ONLY names
#   make test-python   only those of the Python package
#   make sanitize   the tests under ASan and UBSan
#   make tsan       those with threads, under TSan
#   make fuzz       each fuzz target briefly; FUZZ="--seconds 1200" for longer
#   make parity     the live comparison with PyTorch; PARITY="--only conv" narrows it
#   make differential    the same for random programs; DIFFERENTIAL="--count 20000" for more
#   make sweep      the same for whole models of torchvision, timm and transformers; SWEEP narrows it
#   make operators  rewrites docs/operators.md
#   make tailor     the checks of tailored builds and compiled models, with their size budgets
#   make cross      a tailored runner and compiled models for 64-bit Arm, under qemu-user
#   make arm, armv7, windows, wasm, macos   the runtime for that platform, in a folder such as build-arm
#   make cortex-m4  the digits on a microcontroller
#   make test-ports all of those but macos, and their tests; PARITY="--every 1" widens the comparison with PyTorch
#   make site       the pages of examples/web, in build-wasm/site
#   make test-web   the npm package in Node, and those pages and the reports in Chromium
#   make bench      the race against other runtimes, in float32, int8 and bfloat16; BENCH="--threads 2" passes options
#                   to the first alone
#   make bench-operators    each operator against PyTorch, the worst first; BENCH="--only sort" narrows it
#   make bench-decode    a language model against llama.cpp, and other decoders against PyTorch
#   make bench-training  a step against eager PyTorch's, and LoRA against PEFT
#   make bench-python    what a call from Python adds
#   make bench-process   start, memory, threads and size
#   make microbench single kernels beside the machine's limits
#   make lint       clang-format, clang-tidy, ruff, mypy and tsc

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
SUITES ?=
ONLY ?=
PARITY ?=
BENCH ?=
SWEEP ?=
DIFFERENTIAL ?=
FUZZ ?=
PREFIX ?= /usr/local

PORTS := arm armv7 windows wasm macos

BUILD_PACKAGES := $(shell cat cmake/debian-packages.txt) libopenmpi-dev openmpi-bin
TEST_PACKAGES := $(BUILD_PACKAGES) libgtest-dev libgmock-dev python3 zip dpkg-dev file
LINT_PACKAGES := $(TEST_PACKAGES) libbenchmark-dev clang-format-14 clang-tidy-14 node-typescript
CLANG_PACKAGES := $(TEST_PACKAGES) clang-14 libclang-rt-14-dev llvm-14

# CMake reads this only for a new build folder. CMAKE_CXX_COMPILER_LAUNCHER=ccache works the same way.
export CMAKE_GENERATOR ?= Ninja
export PIP_DISABLE_PIP_VERSION_CHECK = 1

configure = cmake -S . -B $(BUILD) --log-level=WARNING -DTAPER_MPI=ON $(CMAKE_FLAGS)
compile = cmake --build $(BUILD) --parallel $(JOBS) --target

.PHONY: all install deb wheel demo demo-train test test-native test-python sanitize tsan fuzz parity sweep
.PHONY: differential operators tailor cross bench microbench lint clean
.PHONY: $(PORTS) cortex-m4 site test-web test-ports bench-operators bench-decode bench-training bench-python bench-process
.NOTPARALLEL:

all:
	@scripts/install-packages $(BUILD_PACKAGES)
	$(configure)
	$(compile) taper_cli taper_mpi taper_shared

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)"

deb: all
	@scripts/install-packages dpkg-dev file
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/dist

# With what pyproject.toml needs to build the wheel.
venv = $(BUILD)/venv
$(venv)/.ready: pyproject.toml
	@scripts/install-packages python3-dev python3-venv
	python3 -m venv --clear $(venv)
	$(venv)/bin/python -c 'import tomllib; print(*tomllib.load(open("$<", "rb"))["build-system"]["requires"], sep="\n")' \
	  | $(venv)/bin/pip install --quiet --requirement /dev/stdin auditwheel patchelf
	touch $@

# It reuses the objects in $(BUILD), and then takes its own settings out again.
wheel: all $(venv)/.ready
	rm -f $(BUILD)/dist/*.whl $(BUILD)/*.whl
	SKBUILD_BUILD_DIR=$(BUILD) $(venv)/bin/pip wheel --quiet --no-deps --no-build-isolation --wheel-dir $(BUILD) .
	PATH="$(abspath $(venv))/bin:$$PATH" auditwheel repair --wheel-dir $(BUILD)/dist $(BUILD)/*.whl
	$(configure) -U 'SKBUILD*' -U CMAKE_INSTALL_PREFIX

demo: all
	$(compile) digits
	$(BUILD)/digits examples/digits/digits.pt2 examples/digits/held_out.txt

demo-train: all
	$(compile) digits
	$(BUILD)/taper train examples/digits/untrained.pt2 --eval-model examples/digits/digits.pt2 \
	  --data examples/digits/seen.safetensors --validation examples/digits/held_out.safetensors \
	  --probabilities --epochs 15 -o $(BUILD)/trained.pt2
	$(BUILD)/digits $(BUILD)/trained.pt2 examples/digits/held_out.txt

test: test-native $(if $(SUITES),,test-python)

test-native:
	@scripts/install-packages $(TEST_PACKAGES)
	$(configure) -DTAPER_TESTS=ON
	$(compile) $(or $(SUITES:=_test),all)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error --timeout 300 \
	  $(if $(ONLY),--tests-regex '$(ONLY)') \
	  $(if $(SUITES),--label-regex '^($(subst $() ,|,$(strip $(SUITES))))$$')

unittest = TAPER_BUILD=$(BUILD) PYTHONPATH=tests $(1) -B -m unittest discover

test-python: wheel
	$(compile) acme
	python3 -m venv --clear $(BUILD)/user-venv
	$(BUILD)/user-venv/bin/pip install --quiet $(BUILD)/dist/*.whl
	$(call unittest,$(BUILD)/user-venv/bin/python) tests/python

# The fuzzer needs Clang, and shares this build.
sanitizing = CC=clang-14 CXX=clang++-14 $(MAKE) BUILD=$(BUILD)-sanitize \
  CMAKE_FLAGS="$(CMAKE_FLAGS) -DTAPER_SANITIZE=address,undefined -DTAPER_FUZZ=ON -DTAPER_TESTS=ON -DTAPER_MPI=OFF"

sanitize:
	@scripts/install-packages $(CLANG_PACKAGES)
	$(sanitizing) test-native

# TSan does not support threads in the child of a fork.
tsan:
	$(MAKE) test-native SUITES="core api" ONLY='(Thread|Cancel|Sharing|Answers|Context|CApi)[A-Za-z]*[.]' \
	  BUILD=$(BUILD)-tsan CMAKE_FLAGS="$(CMAKE_FLAGS) -DTAPER_SANITIZE=thread"

fuzz:
	@scripts/install-packages $(CLANG_PACKAGES)
	$(sanitizing) target-fuzzer
	python3 -B tests/fuzz/run.py $(BUILD)-sanitize $(FUZZ)

target-%:
	$(configure)
	$(compile) $*

install_beside_torch = scripts/torch-python -m pip install --quiet --root-user-action=ignore --no-deps --upgrade \
  --target $(BUILD)/package $(BUILD)/dist/*.whl
beside_torch = TAPER_BUILD=$(BUILD) PYTHONPATH=$(abspath $(BUILD))/package:tests:tests/parity scripts/torch-python -B

parity: wheel
	scripts/torch-python tests/parity/run.py --taper $(BUILD)/taper $(PARITY)
	scripts/torch-python tests/parity/run.py --taper $(BUILD)/taper --mode grad --subset gradients
	scripts/torch-python tests/parity/training.py --taper $(BUILD)/taper
	scripts/torch-python tests/parity/quantizing.py --taper $(BUILD)/taper
	$(install_beside_torch)
	$(beside_torch) -m unittest package_test finetuning_test inspection_test media_test
	$(beside_torch) -m unittest caches_test.Listed
	$(beside_torch) -m unittest caches_test.Described
	$(beside_torch) -m unittest decoders_test

differential: all
	scripts/torch-python tests/parity/differential.py --taper $(BUILD)/taper $(DIFFERENTIAL)

sweep: all
	scripts/torch-python tests/sweep/run.py --taper $(BUILD)/taper $(SWEEP)

operators: all
	scripts/operators_page.py $(BUILD)/taper

tailor_tests = $(call unittest,python3) tests/tailor

tailor: all
	@scripts/install-packages python3
	$(compile) acme
	$(tailor_tests)

# What another target's build finds its zlib by.
with_zlib = -DCMAKE_FIND_ROOT_PATH=$(abspath $(1)) -DCMAKE_PREFIX_PATH=$(abspath $(1))

arm: toolchain = aarch64-linux-gnu
arm: packages = g++-aarch64-linux-gnu qemu-user
armv7: toolchain = arm-linux-gnueabihf
armv7: packages = g++-arm-linux-gnueabihf qemu-user
windows: toolchain = x86_64-w64-mingw32
windows: packages = g++-mingw-w64-x86-64-posix wine wine64
windows: targets = taper_shared
wasm: toolchain = wasm32-emscripten
wasm: launcher = scripts/with-emscripten
wasm: targets = taper_package
macos: toolchain = arm64-macos
macos: packages = python3-venv
macos: launcher = scripts/with-zig

$(PORTS):
	@scripts/install-packages $(BUILD_PACKAGES) bzip2 $(packages)
	$(launcher) scripts/cross-zlib cmake/$(toolchain).cmake $(BUILD)-$@/zlib
	$(launcher) cmake -S . -B $(BUILD)-$@ --log-level=WARNING --toolchain $(abspath cmake/$(toolchain).cmake) \
	  $(call with_zlib,$(BUILD)-$@/zlib) -DTAPER_TOOLS=OFF -DTAPER_QUICK_BUILD=ON $(CMAKE_FLAGS)
	$(launcher) cmake --build $(BUILD)-$@ --parallel $(JOBS) --target taper_port $(targets)

site = $(BUILD)-wasm/site

$(site)/minilm.pt2: examples/web/export_encoder.py
	mkdir -p $(site)
	scripts/torch-python $< $(BUILD)-wasm/minilm.pt2
	$(BUILD)/taper quantize $(BUILD)-wasm/minilm.pt2 --to int8 -o $@

site: all wasm $(site)/minilm.pt2
	cp examples/web/*.html examples/web/*.css examples/web/*.js $(site)
	cp -rT $(BUILD)-wasm/package $(site)/taper
	$(BUILD)/taper compile examples/digits/digits.pt2 --target wasm -o $(site)/digits

browser_python = $(BUILD)/browser-venv/bin/python
$(browser_python):
	@scripts/install-packages python3-venv chromium fonts-dejavu-core
	python3 -m venv $(BUILD)/browser-venv
	$@ -m pip install --quiet playwright==1.55.0 || { rm $@; false; }

test-web: site $(browser_python)
	@scripts/install-packages node-typescript
	$(call unittest,$(browser_python)) tests/web

cortex-m4: all
	@scripts/install-packages gcc-arm-none-eabi libstdc++-arm-none-eabi-dev libnewlib-arm-none-eabi qemu-system-arm
	mkdir -p $(BUILD)-$@
	$(BUILD)/taper quantize examples/digits/digits.pt2 --to int8 --calibrate examples/digits/typical.safetensors \
	  -o $(BUILD)-$@/digits.pt2
	$(BUILD)/taper compile $(BUILD)-$@/digits.pt2 --target $@ --shape pixels=1,8,8 --embed -o $(BUILD)-$@
	arm-none-eabi-gcc -mcpu=$@ -mfloat-abi=hard -Os -Wall -Wextra -nostartfiles --specs=nano.specs -Wl,--gc-sections \
	  -T examples/cortex-m/board.ld -I $(BUILD)-$@ examples/cortex-m/*.c $(BUILD)-$@/libdigits.a -lm -o $(BUILD)-$@/digits.elf
	arm-none-eabi-size -A $(BUILD)-$@/digits.elf | grep -E '^.(weights|text|stack|bss|data) '

test-ports: all $(filter-out macos,$(PORTS)) cortex-m4
	@scripts/install-packages $(TEST_PACKAGES)
	cmake -B $(BUILD)-arm -S . --log-level=WARNING -DTAPER_TESTS=ON
	cmake --build $(BUILD)-arm --parallel $(JOBS) --target kernels_test lower_test
	$(call unittest,python3) tests/ports
	TAPER_BUILD=$(BUILD) PYTHONPATH=tests scripts/torch-python -B tests/parity/on_ports.py $(PARITY)

cross: all arm
	@scripts/install-packages $(TEST_PACKAGES)
	$(tailor_tests) --pattern cross_aarch64.py

bench: all
	bench/python bench/race.py --build $(BUILD) $(BENCH)
	$(if $(BENCH),,bench/python bench/widths.py --build $(BUILD))

bench-operators: all
	scripts/torch-python bench/operators.py $(BENCH)

bench-decode: wheel
	$(install_beside_torch)
	PYTHONPATH=$(BUILD)/package bench/python bench/decode.py
	bench/python bench/decoders.py

bench-training: all
	scripts/torch-python bench/train.py
	scripts/torch-python bench/lora.py

bench-python: wheel
	$(install_beside_torch)
	PYTHONPATH=$(BUILD)/package scripts/torch-python bench/python_call.py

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

lint: $(venv)/.ready
	@scripts/install-packages $(LINT_PACKAGES)
	$(configure) -DTAPER_TESTS=ON -DTAPER_MICROBENCH=ON -DTAPER_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(venv))/bin/python
	scripts/lint $(BUILD)

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize $(BUILD)-tsan $(PORTS:%=$(BUILD)-%) $(BUILD)-cortex-m4 $(BUILD)-lint
