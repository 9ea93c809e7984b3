# make install and make uninstall, with PREFIX and DESTDIR.
LIBDIR ?= $(PREFIX)/lib
DATADIR ?= $(PREFIX)/share

LIBRARY_NAMES := ptrac ptrac-read
PKG_CONFIG_FILES := src/lib/ptrac.pc src/lib/read/ptrac-read.pc
INSTALLED_LIBRARIES += $(foreach name,$(LIBRARY_NAMES),$(BUILD)/lib$(name).a $(BUILD)/lib$(name).so.1)

# $(call each_file,ACTION) calls ACTION with a mode, some files and the folder that they go to.
# Another .mk file adds FILE:FOLDER to INSTALLED_DATA, with the folder under DATADIR.
define each_file
$(call $(1),755,$(BUILD)/ptrace,$(BINDIR))
$(call $(1),644,$(INSTALLED_LIBRARIES),$(LIBDIR))
$(call $(1),644,$(PKG_CONFIG_FILES),$(LIBDIR)/pkgconfig)
$(call $(1),644,$(wildcard include/ptrac/*.h),$(PREFIX)/include/ptrac)
$(foreach pair,$(INSTALLED_DATA),
$(call $(1),644,$(firstword $(subst :, ,$(pair))),$(DATADIR)/$(lastword $(subst :, ,$(pair)))))
endef

INSTALLED_DATA += scripts/emacs/ptrace.el:emacs/site-lisp \
                  scripts/vim/plugin/ptrace.vim:vim/vimfiles/plugin \
                  scripts/vim/autoload/ptrace.vim:vim/vimfiles/autoload \
                  scripts/shell/keys.bash:ptrace scripts/shell/keys.zsh:ptrace

copy_files = install -D -m $(1) -t "$(DESTDIR)$(3)" $(2)
remove_files = rm -f $(foreach file,$(notdir $(2)),"$(DESTDIR)$(3)/$(file)")
# Without it the loader does not find a new library, even in /usr/local/lib.
refresh_loader = if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]; then PATH="$$PATH:/sbin" ldconfig; fi

.PHONY: install uninstall
install: all
	$(call each_file,copy_files)
	sed -i -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' \
	    -e 's|@READ_LIBS@|$(shell pkg-config --static --libs $(READ_PACKAGES))|' \
	    $(LIBRARY_NAMES:%="$(DESTDIR)$(LIBDIR)/pkgconfig/%.pc")
	for name in $(LIBRARY_NAMES); do ln -sf lib$$name.so.1 "$(DESTDIR)$(LIBDIR)/lib$$name.so"; done
	$(refresh_loader)

uninstall:
	$(call each_file,remove_files)
	$(call remove_files,,$(LIBRARY_NAMES:%=lib%.so),$(LIBDIR))
	for own in "$(DESTDIR)$(PREFIX)/include/ptrac" "$(DESTDIR)$(DATADIR)"/ptrace \
	    "$(DESTDIR)$(DATADIR)"/doc/ptrace/docs "$(DESTDIR)$(DATADIR)"/doc/ptrace/examples \
	    "$(DESTDIR)$(DATADIR)"/doc/ptrace; do \
	    [ ! -d "$$own" ] || rmdir --ignore-fail-on-non-empty "$$own"; done
	$(refresh_loader)
