# The benchmark, and the comparisons with PyTorch.

.PHONY: bench bench-sparsify compare

DATA ?= $(firstword $(wildcard ../shared/kitti/scans) $(BUILD)/scenes)
SCANS = $(wordlist 1,2,$(wildcard $(DATA)/training/velodyne/*.bin))

$(BUILD)/scenes: | $(BUILD)/voxelnet
	$(RM) -r $@.partial && $(BUILD)/voxelnet simulate -o $@.partial --frames 100 >/dev/null && mv $@.partial $@

$(BUILD)/profile: $(call objects,$(filter-out %/tracking.c,$(wildcard tools/bench/*.c))) $(BUILD)/libtools.a $(BUILD)/libinternal.a
$(BUILD)/tracking: $(call objects,tools/bench/tracking.c) $(BUILD)/libinternal.a
$(BUILD)/profile: private LINK += -Wl,--wrap=vn_parallel
$(BUILD)/profile $(BUILD)/tracking:
	$(call step,LINK,$@) $(LINK) $^ $(LIBRARIES) -o $@

bench: all $(BUILD)/profile $(BUILD)/tracking $(DATA)
	@scripts/packages check time
	CI=true NNCF_CI=1 ALSO='onnx onnxruntime openvino nncf spconv' scripts/peers tools/bench/bench.py $(BUILD) $(DATA) $(BENCH)
	@$(if $(BENCH),,$(MAKE) bench-sparsify)

bench-sparsify: $(BUILD)/libvoxelnet.so $(DATA)
	PYTHONPATH=python VOXELNET_LIBRARY=$< scripts/peers tools/bench/sparsify.py $(SCANS)

compare: all $(DATA)
	scripts/peers tools/bench/compare.py $(BUILD)/voxelnet $(firstword $(SCANS))
	scripts/peers tools/bench/compare.py $(BUILD)/voxelnet $(SCANS) --backward --checkpoint none
	scripts/peers tools/bench/compare.py $(BUILD)/voxelnet $(SCANS) --backward --checkpoint block
	ALSO=spconv scripts/peers tools/bench/compare_second.py $(BUILD)/voxelnet $(SCANS)
	scripts/peers tools/bench/compare_unet.py $(BUILD)/examples/volume_unet
