# The everyday commands, in front of CMake. docs/testing.md describes the tests.
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 60
# Tests wait much, so there is one more worker than there are cores.
WORKERS ?= $(shell n=$$(nproc); echo $$((n < 4 ? n + 1 : 4)))
# SAMPLE=--sample runs each test under the sanitizers with only one of its sets of parameters.
PYTEST = scripts/pytest -q -n $(WORKERS) --dist loadgroup
CTEST = ctest --output-on-failure --no-tests=error -j $(shell nproc)
PYTHON = $(shell scripts/cache-dir)/venv/bin/python

# $(call compile,FOLDER,CMAKE OPTIONS,TARGET)
compile = cmake -S . -B $(1) -G Ninja --log-level=NOTICE $(2) && cmake --build $(1) $(if $(3),--target $(3))
SANITIZED = -DROWFERRY_UNIT_TESTS=ON -DROWFERRY_SANITIZE

.PHONY: build dev demo install package test test-all test-quick test-asan test-tsan test-minimal test-long fuzz lint format docs bench clean
.PHONY: build-asan build-tsan build-fuzzers
.NOTPARALLEL:
.SILENT:

# The release: optimised at link time, which makes every rebuild slow. While you edit, use `make dev`.
build:
	$(call compile,build,-DROWFERRY_LTO=ON -DROWFERRY_UNIT_TESTS=OFF,rowferry)

dev:
	$(call compile,build-dev,-DROWFERRY_UNIT_TESTS=ON)

demo:
	scripts/install build demo
	$(MAKE) --no-print-directory build
	examples/demo.sh

install: build
	cmake --install build --prefix $(PREFIX)

package:
	scripts/install build package
	$(MAKE) --no-print-directory build
	cpack --config build/CPackConfig.cmake -B build/packages
	rm -rf build/packages/_CPack_Packages

test:
	scripts/install build test servers
	$(MAKE) --no-print-directory dev
	$(CTEST) --test-dir build-dev
	$(PYTEST) -m 'not extra'
	echo "Left to make test-all: the tests with MySQL 8, Kafka, HDFS, S3, Spark, XXL-JOB's client and Python 2.7."

test-all: test
	scripts/install extra spark
	$(PYTEST) -m extra

test-quick:
	scripts/install build test
	$(MAKE) --no-print-directory dev
	$(CTEST) --test-dir build-dev
	$(PYTEST) -m 'not servers'

build-asan:
	scripts/install build test
	$(call compile,build-asan,$(SANITIZED)='address$(comma)undefined')

test-asan: build-asan
	scripts/install servers extra
	$(CTEST) --test-dir build-asan
	ROWFERRY=build-asan/rowferry $(PYTEST) $(SAMPLE) -m 'not spark'

build-tsan:
	scripts/install build test
	$(call compile,build-tsan,-DROWFERRY_SANITIZE=thread,rowferry)

test-tsan: build-tsan
	scripts/install servers extra
	ROWFERRY=build-tsan/rowferry $(PYTEST) $(SAMPLE) -m threads

test-minimal:
	scripts/install build test
	$(call compile,build-minimal,-DROWFERRY_OPTIONAL_LIBRARIES=OFF -DCMAKE_BUILD_TYPE=Debug)
	ROWFERRY=build-minimal/rowferry scripts/pytest -q tests/e2e/minimal_build.py

test-long: build-fuzzers
	scripts/install test servers extra spark hudi xxl
	$(MAKE) --no-print-directory dev
	$(PYTEST) --long -m long --timeout 7200
	scripts/fuzz $(FUZZ_SECONDS)

build-fuzzers:
	scripts/install build fuzz
	$(call compile,build-fuzz,-DCMAKE_C_COMPILER=clang -DROWFERRY_FUZZERS=ON -DROWFERRY_SANITIZE='address$(comma)undefined',fuzzers)

fuzz: build-fuzzers
	scripts/fuzz

lint:
	scripts/install build
	scripts/lint

format:
	scripts/lint --fix

docs: dev
	build-dev/rowferry plugins --markdown >docs/plugins-reference.md

# For example: make bench BENCH='--only csv-csv --rows 200000'
bench:
	scripts/install build test servers extra spark bench
	$(call compile,build,-DROWFERRY_LTO=ON -DROWFERRY_UNIT_TESTS=OFF,rowferry bare_loop measure)
	PYTHONPATH=scripts $(PYTHON) bench/run.py $(BENCH)

clean:
	rm -rf build build-dev build-asan build-tsan build-minimal build-fuzz build-lint

comma = ,
