PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 3 --dist loadgroup --no-loadscope-reorder
# The ROS wheels mark the environment that they have set up; this one must set up its own.
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE

.PHONY: run test test-all lint train-tools check-wheel

# Where ROS has no wheels, the same behavior runs without it, and name:=value becomes --name=value.
HAS_ROS = $(shell $(BIN)/python -c 'import importlib.util as u; print(u.find_spec("rclpy") or "")')
BEHAVIOR = $(patsubst behavior:=%,%,$(lastword behavior:=roll $(filter behavior:=%,$(ARGS))))
OPTIONS = $(foreach word,$(filter-out behavior:=%,$(ARGS)),$(if $(findstring :=,$(word)),--$(subst :=,=,$(word)),$(word)))

run: .venv/.run
	$(BIN)/ouro $(if $(HAS_ROS),launch sim_roll $(ARGS),run $(BEHAVIOR) --viewer=web $(OPTIONS))

test: lint
	$(PYTEST) -m "not slow" $(ARGS)

# With `make test`, this runs every test once.
test-all: .venv/.test
	$(PYTEST) -m slow $(ARGS)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

train-tools: .venv/.train

check-wheel: .venv/.test
	rm -f dist/ouro-*.whl
	$(BIN)/python -m build --quiet --wheel
	PYTHON=$(PYTHON) .ci/check-install dist/ouro-*.whl

.venv/.run: EXTRAS = ros,meshes,onnx
.venv/.train: EXTRAS = ros,meshes,onnx,train
.venv/.test: EXTRAS = ros,meshes,onnx,train,cluster,usd,test,dev
.venv/.run .venv/.train .venv/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$(EXTRAS)]'
	@echo "Compiling the simulator"
	@$(BIN)/python -c 'from ouro_sim.backend import SimBackend; SimBackend()'
	@$(BIN)/python -c 'from ouro_estimation.estimator import ShapeEstimator; ShapeEstimator()'
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("Ouro needs Python 3.11 or later. Try: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
