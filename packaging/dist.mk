# `make dist` writes archives, Debian packages and their checksums to dist/.
#
#   make dist VERSION=1.2.0 PLATFORMS=linux/amd64
#   make dist DEB_ARCHS=        # on a machine without dpkg-deb

VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/arm64
DEB_ARCHS ?= $(patsubst linux/%,%,$(filter linux/amd64 linux/arm64,$(PLATFORMS)))

DIST_WORK    = dist/work
DIST_NAME    = unstale_$(patsubst v%,%,$(VERSION))
# Debian wants a digit first, and reads a hyphen as the start of its own revision.
DEB_VERSION  = $(shell echo '$(VERSION)' | sed -E 's/^v//; s/-(alpha|beta|rc)/~\1/; s/-/+/g; /^[0-9]+\./!s/^/0~/')

.PHONY: dist
dist:
	rm -rf dist
	$(MAKE) $(foreach p,$(subst /,_,$(PLATFORMS)),dist/$(DIST_NAME)_$(p).tar.gz) \
		$(foreach a,$(DEB_ARCHS),dist/$(DIST_NAME)_$(a).deb) VERSION='$(VERSION)'
	rm -rf $(DIST_WORK)
	cd dist && shasum -a 256 unstale_* > SHA256SUMS

$(DIST_WORK)/%/unstale:
	CGO_ENABLED=0 GOOS=$(word 1,$(subst _, ,$*)) GOARCH=$(word 2,$(subst _, ,$*)) \
		go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o $@ .

$(DIST_WORK)/completions:
	mkdir -p $@
	for shell in bash zsh fish; do CGO_ENABLED=0 go run -trimpath . completion $$shell > $@/unstale.$$shell || exit; done

dist/$(DIST_NAME)_%.tar.gz: folder = $(DIST_WORK)/$(DIST_NAME)_$*
dist/$(DIST_NAME)_%.tar.gz: $(DIST_WORK)/%/unstale $(DIST_WORK)/completions
	mkdir -p $(folder)/packaging
	cp -R $^ README.md rules.toml docs $(folder)
	cp $(addprefix packaging/,alerts.yml dashboard.json kubernetes.yaml unstale.service) $(folder)/packaging
	tar -czf $@ --owner=0 --group=0 -C $(DIST_WORK) $(notdir $(folder))

dist/$(DIST_NAME)_%.deb: root = $(DIST_WORK)/deb_$*
dist/$(DIST_NAME)_%.deb: $(DIST_WORK)/linux_%/unstale $(DIST_WORK)/completions
	install -D $< $(root)/usr/bin/unstale
	install -Dm644 packaging/rules.toml $(root)/etc/unstale/rules.toml
	install -Dm644 packaging/unstale.service $(root)/usr/lib/systemd/system/unstale.service
	install -Dm644 $(DIST_WORK)/completions/unstale.bash $(root)/usr/share/bash-completion/completions/unstale
	install -Dm644 $(DIST_WORK)/completions/unstale.zsh $(root)/usr/share/zsh/vendor-completions/_unstale
	install -Dm644 $(DIST_WORK)/completions/unstale.fish $(root)/usr/share/fish/vendor_completions.d/unstale.fish
	install -Dm644 -t $(root)/usr/share/doc/unstale/packaging packaging/alerts.yml packaging/dashboard.json
	cp -R README.md docs $(root)/usr/share/doc/unstale
	cp -R packaging/deb $(root)/DEBIAN
	sed -i 's/@VERSION@/$(DEB_VERSION)/; s/@ARCH@/$*/' $(root)/DEBIAN/control
	chmod -R u=rwX,go=rX $(root)
	dpkg-deb --root-owner-group -Zxz --build $(root) $@
