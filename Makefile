# Each command first installs what it needs into .venv, at the pinned versions.
# `make test VENV=` uses the active environment instead, and `make test STUDIES=` omits PyTorch.
VENV ?= .venv
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= $(if $(VENV),python$(PYTHON_VERSION),python3)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

PY := $(if $(VENV),$(VENV)/bin/python,$(PYTHON))
INSTALL := $(PY) -m pip install --quiet $(if $(VENV),--constraint book/requirements.txt)
CHECK_VERSION := -c "import sys; sys.exit(sys.version.split('.')[:2] < '$(PYTHON_VERSION)'.split('.'))"
BOOK := $(if $(VENV),$(VENV)/.book)
DEV := $(if $(VENV),$(VENV)/.dev)
STUDIES := $(if $(VENV),$(VENV)/.studies)

.PHONY: book preview test reproduce bench lab sync lint setup pins

book: $(BOOK)
	$(PY) -m book.tools build

preview: $(BOOK)
	$(PY) -m book.tools preview $(CHAPTER)

# A file's tests stay in one process, so that they share its fixtures.
test: $(DEV) $(STUDIES)
	$(PY) -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# set -f: the brackets of a list are no file pattern.
reproduce: $(BOOK) $(STUDIES)
	set -f; $(PY) -m book.tools reproduce $(CHAPTER) $(if $(PARAMS),--params $(PARAMS))

bench: $(BOOK) $(STUDIES)
	$(PY) -m book.tools reproduce computational_profile

lab: $(BOOK) $(STUDIES)
	$(PY) -c "import jupyterlab" 2>/dev/null || $(INSTALL) jupyterlab
	$(PY) -m book.tools sync
	WGSRC_CACHE="$${WGSRC_CACHE-$(CURDIR)/.cache/results}" $(PY) -m jupyterlab

sync: $(BOOK)
	$(PY) -m book.tools sync

lint: $(DEV)
	$(PY) -m ruff check
	$(PY) -m ruff format --check
	$(PY) -m mypy

setup: $(DEV) $(STUDIES)

# It installs no pins, since they may be what is out of date.
pins: | $(if $(VENV),$(VENV)/bin/pip)
	$(PY) -m pip install --quiet "uv>=0.14"
	$(PY) -m uv pip compile pyproject.toml --all-extras --universal --only-binary=:all: \
		--python-version=$(PYTHON_VERSION) --output-file=book/requirements.txt --no-annotate \
		--quiet --custom-compile-command="make pins" \
		$(if $(filter all,$(UPGRADE)),--upgrade,$(addprefix --upgrade-package=,$(UPGRADE)))

$(VENV)/bin/pip:
	@$(PYTHON) $(CHECK_VERSION) 2>/dev/null || { \
		echo "This needs Python $(PYTHON_VERSION), and '$(PYTHON)' is missing or older."; \
		echo "Install it from python.org or with 'uv python install $(PYTHON_VERSION)',"; \
		echo "or name an interpreter: make PYTHON=/path/to/python"; exit 1; } >&2
	$(PYTHON) -m venv $(VENV)

$(VENV)/.book: book/requirements.txt pyproject.toml | $(VENV)/bin/pip
	@$(PY) $(CHECK_VERSION) || { \
		echo "$(VENV) has a Python older than $(PYTHON_VERSION). Delete it, and run make again."; exit 1; } >&2
	$(INSTALL) --editable ".[book]"
	touch $@

$(VENV)/.dev: $(VENV)/.book
	$(INSTALL) --editable ".[dask,dev]"
	touch $@

# The CPU build is a tenth of the size. Without it, the second command installs the ordinary one.
$(VENV)/.studies: $(VENV)/.book
	$(INSTALL) --no-deps --retries 0 --timeout 20 --index-url $(TORCH_INDEX) torch 2>/dev/null || \
		echo "PyTorch's CPU build is not available, so its ordinary build will be installed."
	$(INSTALL) --editable ".[dask,studies]"
	touch $@
