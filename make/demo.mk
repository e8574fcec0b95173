# The demo.

.PHONY: demo

DEMO = $(BUILD)/demo

$(DEMO)/scenes: | $(BUILD)/voxelnet
	$(RM) -r $@.partial && $(BUILD)/voxelnet simulate -o $@.partial --frames 100 >/dev/null && mv $@.partial $@

demo: all $(DEMO)/scenes
	$(RM) -r $(DEMO)/run
	$(BUILD)/voxelnet train $(DEMO)/scenes --config examples/demo.json --steps 800 --val-every 400 -o $(DEMO)/run --cache $(DEMO)/cache
	$(BUILD)/voxelnet detect $(DEMO)/scenes/training/velodyne/000099.bin --model $(DEMO)/run/model.safetensors \
	    --calib $(DEMO)/scenes/training/calib/000099.txt
