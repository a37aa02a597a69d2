CFLAGS ?= -O2 -Wall -Wextra
LIBRARIES = sequence.so total.so

all: $(LIBRARIES)

%.so: %.c
	$(CC) $(CFLAGS) -shared -fPIC $$(pkg-config --cflags rowferry) -o $@ $<

install: $(LIBRARIES)
	install -m 644 $^ "$$(pkg-config --variable=plugindir rowferry)"

.PHONY: all install
