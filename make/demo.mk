# The demo. tests/tools/test_shipped.c holds the shipped model to the same street.

DEMO = $(BUILD)/demo

.PHONY: demo picture $(DEMO)/street.png

$(DEMO)/street.png: $(BUILD)/voxelnet
	@$(RM) -r $(DEMO)
	$< simulate -o $(DEMO)/streets --frames 10 --seed 2026
	$< detect $(DEMO)/streets/training/velodyne/000004.bin --min-score 0.5 --plot $@

demo: $(DEMO)/street.png
	@echo
	$(BUILD)/voxelnet train $(DEMO)/streets --steps 5 --val-every 0 -o $(DEMO)/run --cache $(DEMO)/cache
	@echo && echo 'The picture is $<.'

picture: $(DEMO)/street.png
	cp $< docs/street.png
	$(BUILD)/voxelnet explain --preset lite --threads 2 --plot docs/explain
