PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# A strict editable install links each file, so the stamps are named after the list of files.
FILES := $(shell find adapters machines -type f ! -name '*.pyc' | sort | cksum | cut -d' ' -f1)
INSTALL := $(BIN)/python -m pip install --quiet --config-settings editable_mode=strict --editable
BASE := $(VENV)/.base-$(FILES)
DEV := $(VENV)/.dev

.PHONY: demo web phone coverage test test-lowest lint setup verify diagrams fuzz compare mutate listen prompts bench load clean

demo: $(BASE)
	@$(BIN)/turnkeeper demo

phone: setup
	@$(BIN)/python docs/examples/try_phone_agent.py

# With no key it needs the local models, which are large. FLAGS=--scripted needs none.
WEB_MODELS := $(if $(OPENAI_API_KEY)$(GEMINI_API_KEY)$(findstring --scripted,$(FLAGS)),,-r docs/examples/local_requirements.txt)
web:
	@test -d .venv-web || $(PYTHON) -m venv .venv-web
	@echo "Installing into .venv-web$(if $(WEB_MODELS),. The first time that includes PyTorch for the local models)."
	@.venv-web/bin/python -m pip install --quiet '.[gemini,openai]' starlette uvicorn $(WEB_MODELS)
	.venv-web/bin/python docs/examples/web_agent.py $(FLAGS)

coverage: setup
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -q -n auto --dist worksteal
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

test: setup
	$(BIN)/pytest -q -n auto --dist worksteal

# What talks to the SDKs, on the oldest versions that pyproject.toml allows.
LOWEST := google-genai==2.19.0 openai==2.20.0 azure-ai-voicelive==1.3.0 websockets==15.0.1
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/python -m pip install --quiet '.[testing,gemini,openai,voicelive]' $(LOWEST) \
		pytest deepgram-sdk opentelemetry-sdk twilio
	.venv-lowest/bin/pytest -q tests/aio tests/providers tests/test_examples.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict -p turnkeeper
	$(BIN)/lint-imports --no-cache

verify: $(BASE)
	$(BIN)/turnkeeper verify

diagrams: setup
	rm -f diagrams/*
	$(BIN)/turnkeeper diagrams --out diagrams

CALLS ?= 100000
SEED ?= 0
fuzz: setup
	$(BIN)/python tests/campaigns/fuzz.py --calls $(CALLS) --seed $(SEED)

COMMIT ?= HEAD
compare: setup
	$(BIN)/python tests/campaigns/compare.py $(COMMIT) $(FLAGS)

SAMPLE ?= 100
mutate: setup
	$(BIN)/python tests/campaigns/mutate.py --sample $(SAMPLE) --seed $(SEED)

# Its models are large, so it has an environment of its own. SERVER is a Chat Completions URL and model.
CUTS ?= 100
listen: .venv-listen/.models
	.venv-listen/bin/python -m pip install --quiet .
	.venv-listen/bin/python tests/campaigns/listen.py --cuts $(CUTS) --seed $(SEED) $(if $(SERVER),--server $(SERVER))

.venv-listen/.models: docs/examples/local_requirements.txt
	$(PYTHON) -m venv .venv-listen
	.venv-listen/bin/python -m pip install --quiet -r $< soxr rapidfuzz
	@touch $@

prompts:
	$(PYTHON) -m venv .venv-prompts
	.venv-prompts/bin/python -m pip install --quiet '.[testing]' mistral-common jinja2
	.venv-prompts/bin/python -m pip install --quiet --no-deps trl
	.venv-prompts/bin/python tests/campaigns/prompts.py

bench: setup
	$(if $(PEER),$(BIN)/python -m pip install --quiet pydantic-ai-slim==2.82.0)
	$(BIN)/python tests/benchmarks/bench.py

load: setup
	$(BIN)/python tests/benchmarks/load.py

setup: $(DEV) $(BASE)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(BASE): pyproject.toml | $(BIN)/python
	$(INSTALL) .
	@$(BIN)/python -m compileall -q build/__editable__*
	@rm -f $(VENV)/.base-* && touch $@

$(DEV): pyproject.toml | $(BIN)/python
	$(INSTALL) '.[dev]'
	@$(BIN)/python -m compileall -q build/__editable__*
	@rm -f $(VENV)/.base-* && touch $@ $(BASE)

clean:
	rm -rf .venv* build dist *.egg-info
