# Installing, and the source tarball.

.PHONY: install uninstall dist

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

# Each is SOURCE:FOLDER.
INSTALLED = $(addsuffix :$(INCLUDEDIR)/voxelnet,$(wildcard include/voxelnet/*.h)) \
            $(BUILD)/libvoxelnet.a:$(LIBDIR) \
            $(BUILD)/voxelnet.pc:$(LIBDIR)/pkgconfig \
            $(BUILD)/voxelnet-config.cmake:$(LIBDIR)/cmake/voxelnet \
            $(BUILD)/voxelnet-config-version.cmake:$(LIBDIR)/cmake/voxelnet \
            $(addsuffix :$(DATADIR)/voxelnet,$(if $(NO_MODEL),,$(wildcard models/*))) \
            LICENSE:$(DATADIR)/doc/voxelnet \
            $(foreach page,$(wildcard docs/*.* docs/*/*.*),$(page):$(DATADIR)/doc/voxelnet$(patsubst docs%/,%,$(dir $(page)))) \
            $(if $(PROGRAM),$(BUILD)/voxelnet.1:$(DATADIR)/man/man1)
source_of = $(word 1,$(subst :, ,$(1)))
place_of = '$(DESTDIR)$(word 2,$(subst :, ,$(1)))/$(notdir $(call source_of,$(1)))'
in_libdir = '$(DESTDIR)$(LIBDIR)/$(1)'
from_cmake = $(shell realpath -ms --relative-to='$(LIBDIR)/cmake/voxelnet' '$(1)')

# These would break the list above, the templates' sed, or the flags that pkg-config prints.
AWKWARD := : ; & | " ' \ \#
is_awkward = $(strip $(filter-out /%,$(1)/) $(word 2,$(1)/) $(foreach mark,$(AWKWARD),$(findstring $(mark),$(1))))

ifneq ($(call asked_for,install uninstall),)
$(foreach name,PREFIX BINDIR LIBDIR INCLUDEDIR DATADIR,$(if $(call is_awkward,$($(name))),\
    $(error $(name) is "$($(name))", and must be a path from the root with no space and none of $(AWKWARD))))
endif

# Written every time, as the folders may have changed. `sudo make install` leaves these and the manual to root, so they are
# removed first, and have no folder of their own, which the user could not empty.
$(patsubst make/%.in,$(BUILD)/%,$(wildcard make/*.in)): $(BUILD)/%: make/%.in packages
	@mkdir -p $(@D) && $(RM) $@ && sed -e 's|@VERSION@|$(VERSION)|; s|@SONAME@|$(SONAME)|' \
	    -e 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@DATADIR@|$(DATADIR)|' \
	    -e 's|@TO_INCLUDEDIR@|$(call from_cmake,$(INCLUDEDIR))|; s|@TO_DATADIR@|$(call from_cmake,$(DATADIR))|' \
	    -e 's|@PRIVATE@|$(strip $(call libraries_of,$(LIBRARY_PACKAGES)))|' $< >$@

$(BUILD)/voxelnet.1: $(BUILD)/voxelnet scripts/manual
	$(call step,MAN,$@) $(RM) $@ && scripts/manual $(EMULATOR) $< >$@

install: all $(foreach item,$(INSTALLED),$(call source_of,$(item)))
	@$(foreach item,$(INSTALLED),install -D -m 644 $(call source_of,$(item)) $(call place_of,$(item)) &&) true
	@$(if $(PROGRAM),install -D $(PROGRAM) '$(DESTDIR)$(BINDIR)/voxelnet')
	@install $(BUILD)/libvoxelnet.so $(call in_libdir,libvoxelnet.so.$(VERSION))
	@ln -sf libvoxelnet.so.$(VERSION) $(call in_libdir,$(SONAME))
	@ln -sf $(SONAME) $(call in_libdir,libvoxelnet.so)
	@echo 'voxelnet $(VERSION) is in $(DESTDIR)$(PREFIX). In a system folder, run ldconfig for its shared library.'

uninstall:
	@$(RM) $(foreach item,$(INSTALLED),$(call place_of,$(item))) $(if $(PROGRAM),'$(DESTDIR)$(BINDIR)/voxelnet') \
	    $(foreach name,libvoxelnet.so $(SONAME) libvoxelnet.so.$(VERSION),$(call in_libdir,$(name)))
	@for folder in $(patsubst docs/%,$(DATADIR)/doc/voxelnet/%,$(wildcard docs/*/.)) \
	    $(addsuffix /voxelnet,$(INCLUDEDIR) $(LIBDIR)/cmake $(DATADIR) $(DATADIR)/doc); do \
	    rmdir '$(DESTDIR)'$${folder%/.} 2>/dev/null || true; done

DISTRIBUTED = $(SOURCE_FOLDERS) include tools tests examples python ros2 models docs make scripts .ci .clang-format \
              .clang-tidy .gitignore LICENSE Makefile MANIFEST.in README.md pyproject.toml ruff.toml setup.py

dist:
	@mkdir -p $(BUILD) && tar --create --gzip --file $(BUILD)/voxelnet-$(VERSION).tar.gz --sort=name --owner=0 --group=0 \
	    --exclude=__pycache__ --exclude='*.egg-info' --exclude='*.so' --transform='s|^|voxelnet-$(VERSION)/|S' \
	    $(wildcard $(DISTRIBUTED))
	@echo $(BUILD)/voxelnet-$(VERSION).tar.gz
