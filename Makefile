PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheel-check bench docs

demo: .venv/installed
	rm -rf reports/demo
	$(BIN)/crowdops demo reports/demo

test: lint
	$(BIN)/pytest -q -n 3 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The demo from a built wheel, outside the checkout. The libraries are borrowed from .venv.
wheel-check: .venv/installed
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/python -m build --outdir "$$scratch" >"$$scratch/build.log" 2>&1 || { cat "$$scratch/build.log"; exit 1; }; \
	$(PYTHON) -m venv --without-pip "$$scratch/venv"; \
	$(BIN)/python -c 'import site; print(site.getsitepackages()[0])' >"$$(echo "$$scratch"/venv/lib/*/site-packages)/libraries.pth"; \
	$(BIN)/pip --python "$$scratch/venv/bin/python" install --quiet --no-deps --ignore-installed "$$scratch"/*.whl; \
	cd "$$scratch"; venv/bin/crowdops demo demo; test -s demo/reports/campaign.html; venv/bin/crowdops init fresh

docs: .venv/installed
	$(BIN)/python docs/make_reference.py

bench: .venv/installed
	$(BIN)/python benchmarks/run_all.py $(DATA) $(PYTORCH3D)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
