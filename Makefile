# `make test` and `make demo` set up all they need, in .venv, build and install.

.PHONY: setup test soak test-oldest test-install demo lint clean

setup: .venv/installed
	@tools/build-node

.venv/installed: setup.py tools/install tools/wheels/requirements.txt
	tools/install
	@touch $@

test: setup
	tools/run pytest

soak: setup
	tools/run pytest test/soak

test-oldest:
	tools/test-oldest

test-install:
	tools/test-install

demo: setup
	tools/run laser-ros demo --out out/demo

lint: .venv/installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

clean:
	rm -rf .venv build install log
