# Tests of the codecs, without a server.  Each test_*.c adds a suite to one program.
#
#   make -s -C test/unit check [SANITIZE=1]

ROOT = ../..
BUILD = $(ROOT)/build/unit$(if $(SANITIZE),-sanitized)

CFLAGS = -O2 -g -Wall -Werror -Wmissing-prototypes -Wdeclaration-after-statement
ALL_CFLAGS = -std=gnu11 -fno-strict-aliasing -fwrapv -I$(ROOT)/include $(CFLAGS) \
	$(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
LIBS = -lxxhash -lzstd -lm

# Whole files are left to the fuzzer and to the tests of zoned_inspect.
SOURCES = $(filter-out %/layout.c %/locator.c,$(wildcard *.c $(ROOT)/src/codec/*.c)) \
	buffer.c page_cache.c segment.c
OBJS = $(patsubst %.c,$(BUILD)/%.o,$(notdir $(SOURCES)))
vpath %.c $(ROOT)/src/codec $(ROOT)/src/format

check: $(BUILD)/unit
	$<

$(BUILD)/unit: $(OBJS)
	$(CC) $(ALL_CFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(BUILD)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

.PHONY: check clean

-include $(OBJS:.o=.d)
