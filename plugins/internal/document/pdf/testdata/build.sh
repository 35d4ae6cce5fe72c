#!/bin/sh
# Writes the files in this folder. It needs Chromium, LibreOffice, qpdf and the DejaVu fonts.
set -eu
chromium --headless --no-pdf-header-footer --print-to-pdf=chromium.pdf report.html
soffice --headless --convert-to pdf:writer_pdf_Export --infilter='HTML (StarWriter)' report.html
mv report.pdf libreoffice.pdf

# These copies of form.pdf are stored in other ways.
copy() { # name, options
	name=$1
	shift
	qpdf --allow-weak-crypto "$@" form.pdf "$name.pdf"
}
copy packed --object-streams=generate --linearize
copy open-rc4-40 --encrypt '' owner 40 --
copy open-rc4-128 --encrypt '' owner 128 --use-aes=n --
copy open-aes-128 --encrypt '' owner 128 --use-aes=y --cleartext-metadata --
copy open-aes-256-r5 --encrypt '' owner 256 --force-R5 --
copy open-aes-256 --object-streams=generate --encrypt '' owner 256 --
copy locked-rc4-128 --encrypt user owner 128 --use-aes=n --
copy locked-aes-256 --encrypt user owner 256 --
