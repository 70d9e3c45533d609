PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $$(command -v xvfb-run >/dev/null && echo xvfb-run --auto-servernum) \
	$(BIN)/pytest

# What Qt and VTK load at run time; and for the tests, a virtual screen and a DICOM validator.
SYSTEM_PACKAGES := python3-venv fonts-dejavu-core libdbus-1-3 libegl1 libfontconfig1 libgl1 \
	libgl1-mesa-dri libglib2.0-0 libx11-xcb1 libxcb-cursor0 libxcb-icccm4 libxcb-image0 \
	libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-xinerama0 libxcb-xkb1 \
	libxkbcommon-x11-0 libwayland-cursor0 libwayland-egl1 xauth xvfb dicom3tools

# The bundled models that trainers/bundled_models.py can remake.
MODELS := gland-compact gland-coorddr frame-compact trusformer-compact roi-compact

.PHONY: install system-packages demo lint test test-training screenshots bmode-folds models $(MODELS)

install: system-packages .venv/installed

# Debian 13 renamed some packages with the ending t64.
system-packages:
	@command -v dpkg-query >/dev/null || exit 0; \
	missing=$$(for name in $(SYSTEM_PACKAGES); do \
		dpkg-query -W -f='$${Status}\n' $$name $${name}t64 2>/dev/null | grep -q 'ok installed' \
			|| printf '%s ' $$name; \
	done); \
	if [ -z "$$missing" ]; then :; \
	elif [ "$$(id -u)" = 0 ]; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $$missing; \
	else \
		echo "System libraries are missing. Run: sudo apt-get update && sudo apt-get install $$missing"; \
	fi

.venv/installed: setup.cfg constraints.txt | system-packages
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/trusviewer demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tests/import_circles.py

# The tests start many processes, each of which would otherwise compile the source again.
test: install
	$(BIN)/python -m compileall -q trusviewer trainers
	$(MAKE) --jobs 2 lint test-training
	$(PYTEST) --numprocesses 2 --dist loadgroup --ignore tests/training

# With the AVX2 kernels that most laptops run, whatever this processor has.
test-training: install
	ONEDNN_MAX_CPU_ISA=AVX2 $(PYTEST) tests/training

screenshots: install
	TRUSVIEWER_PICTURES=docs $(PYTEST) tests/gui/test_walks.py tests/gui/readers

# The table in docs/heatmaps.md: make bmode-folds CORES=FOLDER RUNS=FOLDER. It fetches an encoder.
FIVE_FOLDS = --data "$(CORES)" --preset compact --set folds=5
SMALL_ROIS := --set roi_rows=32 --set roi_columns=32
bmode-folds: install
	$(BIN)/trusviewer train frame-heatmap $(FIVE_FOLDS) --out "$(RUNS)/heatmap" \
		--set backbone=timm/resnet18.a1_in1k
	$(BIN)/trusviewer train roi-supervised $(FIVE_FOLDS) --out "$(RUNS)/roi" \
		$(SMALL_ROIS) --set epochs=4
	$(BIN)/trusviewer train trusformer-compact $(FIVE_FOLDS) --out "$(RUNS)/trusformer" \
		$(SMALL_ROIS) --set epochs=2

models: $(MODELS)

$(MODELS): install
	$(BIN)/python trainers/bundled_models.py $@
