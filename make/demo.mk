# The demo, and the comparisons with PyTorch.

.PHONY: demo bench compare

DEMO = $(BUILD)/demo
DATA ?= $(firstword $(wildcard ../shared/kitti/scans) $(DEMO)/scenes)
SCANS = $(wordlist 1,2,$(wildcard $(DATA)/training/velodyne/*.bin))

$(DEMO)/scenes: | $(BUILD)/voxelnet
	$(RM) -r $@.partial && $(BUILD)/voxelnet simulate -o $@.partial --frames 100 >/dev/null && mv $@.partial $@

demo: all $(DEMO)/scenes
	$(RM) -r $(DEMO)/run
	$(BUILD)/voxelnet train $(DEMO)/scenes --config examples/demo.json --steps 800 --val-every 400 -o $(DEMO)/run --cache $(DEMO)/cache
	$(BUILD)/voxelnet detect $(DEMO)/scenes/training/velodyne/000099.bin --model $(DEMO)/run/model.safetensors \
	    --calib $(DEMO)/scenes/training/calib/000099.txt

bench: all $(DATA)
	scripts/peers tools/bench/bench.py $(BUILD)/voxelnet $(DATA) $(BENCH)

compare: all $(DATA)
	scripts/peers tools/bench/compare.py $(BUILD)/voxelnet $(firstword $(SCANS))
	scripts/peers tools/bench/compare.py $(BUILD)/voxelnet $(SCANS) --backward --checkpoint none
	scripts/peers tools/bench/compare.py $(BUILD)/voxelnet $(SCANS) --backward --checkpoint block
	ALSO=spconv scripts/peers tools/bench/compare_second.py $(BUILD)/voxelnet $(SCANS)
	scripts/peers tools/bench/compare_unet.py $(BUILD)/examples/volume_unet
