# Each target builds the virtual environment that it needs, from the versions in requirements/.
PYTHON ?= python3
EXTRAS = test
# Reordered, the files with few but long tests would come last, and leave the other workers idle.
PYTEST = -m pytest --numprocesses=logical --maxprocesses=4 --dist=loadfile --no-loadscope-reorder
OF_TRANSFORMERS = -m 'not one_version'

.PHONY: demo test test-floor test-newest lint docs

demo: .venv/installed
	rm -rf outputs/demo
	.venv/bin/lasa train examples/reviews.csv --model sentence-transformers/all-MiniLM-L6-v2 --output outputs/demo
	.venv/bin/lasa predict outputs/demo examples/new_reviews.txt --spans

test: .venv/installed
	.venv/bin/python $(PYTEST)

test-floor: .venv-floor/installed
	.venv-floor/bin/python $(PYTEST) $(OF_TRANSFORMERS)

# Runs only when a newer Transformers 5 is out than the one that `make test` pins.
test-newest: .venv/installed
	@if .venv/bin/pip install --dry-run --no-deps --upgrade 'transformers<6' | grep 'Would install'; then \
		rm -rf .venv-newest && $(MAKE) .venv-newest/installed && .venv-newest/bin/python $(PYTEST) $(OF_TRANSFORMERS); \
	else echo "The pinned Transformers is the newest."; fi

lint: .venv/installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

docs: .venv/installed
	.venv/bin/mkdocs build

.venv/installed: EXTRAS = test,lint,docs
.venv/installed: CONSTRAINTS = --constraint requirements/current.txt
.venv-floor/installed: CONSTRAINTS = --constraint requirements/floor.txt
.venv-newest/installed: CONSTRAINTS = $(shell grep '^torch==' requirements/common.txt)
%/installed: setup.cfg $(wildcard requirements/*.txt)
	$(PYTHON) -m venv $*
	$*/bin/pip install --quiet --no-compile $(CONSTRAINTS) --editable '.[$(EXTRAS)]'
	touch $@
