#!/bin/sh
# Writes an archive for each of PLATFORMS, a .deb for each Linux one, and their checksums into DIST.
# It needs GNU tar, and dpkg-deb for Linux. See docs/install.md.
set -eu
umask 022

# A release is its tag. Any other commit sorts after the last release, by its time.
version_from_git() {
	tag=$(git describe --tags --abbrev=0 --match 'v[0-9]*' 2>/dev/null || echo v0.0.0)
	changed=$(git diff --quiet HEAD || echo .changed)
	if [ -z "$changed" ] && git tag --points-at HEAD | grep -qxF "$tag"; then
		echo "${tag#v}"
	else
		TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format="${tag#v}+%cd.%h$changed"
	fi
}

archive() { # name
	tar -C "$work" -cf "$work/out/$1.tar" --sort=name --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX --mtime="@$SOURCE_DATE_EPOCH" "$1"
	gzip -n "$work/out/$1.tar"
}

deb() { # name, architecture
	root=$work/$1.deb
	install -D -t "$root/usr/bin" "$work/$1/patchbay" packaging/deb/patchbayctl
	install -D -m 644 -t "$root/lib/systemd/system" packaging/deb/patchbay.service
	install -D -m 644 -t "$root/usr/share/patchbay" packaging/deb/patchbay.env
	install -D -m 644 -t "$root/usr/share/doc/patchbay" "$work/$1/THIRD-PARTY-NOTICES" docs/install.md
	install -m 644 LICENSE "$root/usr/share/doc/patchbay/copyright"
	size=$(du -sk --apparent-size "$root" | cut -f1)
	install -D -t "$root/DEBIAN" packaging/deb/postinst packaging/deb/prerm packaging/deb/postrm
	# To dpkg, it is ~ that puts 1.0.0-rc1 before 1.0.0.
	printf 'Version: %s\nArchitecture: %s\nInstalled-Size: %s\n' "$(echo "$VERSION" | tr - '~')" "$2" "$size" |
		cat packaging/deb/control - >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$work/out/patchbay_${VERSION}_$2.deb" >/dev/null
}

: "${PLATFORMS:=linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}" "${DIST:=dist}"
if [ -e .git ]; then
	: "${VERSION:=$(version_from_git)}" "${SOURCE_DATE_EPOCH:=$(git log -1 --format=%ct)}"
fi
export SOURCE_DATE_EPOCH="${SOURCE_DATE_EPOCH:-$(date +%s)}"
case ${VERSION:-} in
'' | [!0-9]* | *[!0-9A-Za-z.+-]*) echo "VERSION must be like 1.2.0 or 1.2.0-rc1" >&2 && exit 1 ;;
esac
for platform in $PLATFORMS; do
	case $platform in
	linux/amd64 | linux/arm64 | darwin/amd64 | darwin/arm64) ;;
	*) echo "PLATFORMS takes linux or darwin with amd64 or arm64, such as linux/amd64, and not $platform" >&2 && exit 1 ;;
	esac
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM
mkdir -p "$work/out" "$DIST"
for platform in $PLATFORMS; do
	os=${platform%/*} arch=${platform#*/}
	name=patchbay_${VERSION}_${os}_$arch
	GOOS=$os GOARCH=$arch packaging/build.sh "$VERSION" "$work/$name"
	archive "$name"
	[ "$os" != linux ] || deb "$name" "$arch"
done
(cd "$work/out" && sha256sum patchbay_* >SHA256SUMS && cat SHA256SUMS)
mv -t "$DIST" "$work"/out/*
