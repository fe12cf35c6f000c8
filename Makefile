# Each target builds the virtual environment that it needs, from the versions in requirements/.
PYTHON ?= python3
EXTRAS = test
# Reordered, the files with few but long tests would come last, and leave the other workers idle.
PYTEST = -m pytest --numprocesses=logical --maxprocesses=4 --dist=loadfile --no-loadscope-reorder
OF_TRANSFORMERS = -m 'not one_version'

pin = $(shell grep --no-filename '^$(1)==' requirements/common.txt requirements/current.txt)
# `make TORCH_BUILD=+cpu` takes no other build of torch.
TORCH = $(call pin,torch)$(TORCH_BUILD)
TOOLS = .venv-tools
UV = $(TOOLS)/bin/uv
INDEX = $(addprefix --default-index=,$(PIP_INDEX_URL))

.PHONY: demo test test-floor test-newest lint docs

demo: .venv/installed
	rm -rf outputs/demo
	.venv/bin/lasa train examples/reviews.csv --output outputs/demo
	.venv/bin/lasa predict outputs/demo examples/new_reviews.txt --spans

test: .venv/installed
	.venv/bin/python $(PYTEST)

test-floor: .venv-floor/installed
	.venv-floor/bin/python $(PYTEST) $(OF_TRANSFORMERS)

# Runs the tests if a newer Transformers 5 is out than the pinned one. A failed look-up fails the target.
test-newest: $(TOOLS)/installed
	@set -e; \
	newest=$$(echo 'transformers<6' | $(UV) pip compile - $(INDEX) --no-cache --no-deps --no-header --no-annotate); \
	if [ "$$newest" = "$(call pin,transformers)" ]; then echo "$$newest is pinned, and is the newest."; else \
		rm -rf .venv-newest; \
		$(MAKE) .venv-newest/installed VERSIONS="$$newest"; \
		.venv-newest/bin/python $(PYTEST) $(OF_TRANSFORMERS); \
	fi

lint: .venv/installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/lint-imports
	.venv/bin/mypy

docs: .venv/installed
	.venv/bin/mkdocs build

# uv installs, because it is quick. pip fetches torch, because its settings (PIP_FIND_LINKS, PIP_EXTRA_INDEX_URL,
# pip.conf) say which build this machine should get, and uv reads none of them.
$(TOOLS)/installed: requirements/common.txt
	$(PYTHON) -m venv --clear $(TOOLS)
	$(TOOLS)/bin/pip install --quiet $(call pin,uv)
	$(TOOLS)/bin/pip download --quiet --no-deps --dest $(TOOLS)/wheels '$(TORCH)'
	touch $@

.venv/installed: EXTRAS = test,lint,docs
.venv/installed: VERSIONS = --constraint requirements/current.txt
.venv-floor/installed: VERSIONS = --constraint requirements/floor.txt
%/installed: $(TOOLS)/installed setup.cfg $(wildcard requirements/*.txt)
	$(PYTHON) -m venv --without-pip $*
	$(UV) pip install --quiet --python $* $(INDEX) $(VERSIONS) $(TOOLS)/wheels/torch-*.whl --editable '.[$(EXTRAS)]'
	touch $@
