# Fuzzers for the code that parses files, under ASan and UBSan.
#
#   make replay               runs corpus/NAME/* and finds/NAME/* once each, and prints TAP
#   make run [SECONDS=60]     fuzzes each target for so long; a find lands in finds/NAME/
#
# Each fuzz_NAME.c is a target, linked with all of src/format and src/codec.
# TARGETS=NAME picks one.

ROOT = ../..
BUILD = $(ROOT)/build/fuzz
TARGETS = $(patsubst fuzz_%.c,%,$(wildcard fuzz_*.c))
SECONDS = 60

CC = clang
CFLAGS = -std=gnu11 -O1 -g -Wall -fno-strict-aliasing -fwrapv -I$(ROOT)/include -I../unit \
	-I$(BUILD) -fsanitize=address,undefined -fno-sanitize-recover=all
LIBS = -lxxhash -lprotobuf-c -lzstd -lm

# A vector can rightly take a little over 1 GB.
LIMITS = -timeout=25 -malloc_limit_mb=1600 -rss_limit_mb=4096

PROTO = $(BUILD)/footer.pb-c
SOURCES = $(filter-out %.pb-c.c,$(wildcard $(ROOT)/src/format/*.c $(ROOT)/src/codec/*.c))
OBJS = $(patsubst %.c,$(BUILD)/%.o,$(notdir $(SOURCES)) host.c) $(PROTO).o
vpath %.c $(ROOT)/src/format $(ROOT)/src/codec $(ROOT)/src/types $(ROOT)/src/document ../unit

COMPILE = $(CC) $(CFLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

replay: $(TARGETS:%=$(BUILD)/fuzz_%)
	@./replay $(BUILD) "$(LIMITS)" $(TARGETS)

run: $(TARGETS:%=run-%)

run-%: $(BUILD)/fuzz_%
	mkdir -p $(BUILD)/corpus/$* finds/$*
	$< $(LIMITS) -max_total_time=$(SECONDS) -artifact_prefix=finds/$*/ \
		$(BUILD)/corpus/$* $(wildcard corpus/$*)

$(TARGETS:%=$(BUILD)/fuzz_%): %: %.o $(OBJS)
	@$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

# Some of their functions need the server.  The target calls none of those.
VALUE_OBJS = $(patsubst %,$(BUILD)/%.o,address array_form decimal json_value jsonb_check splice)
$(BUILD)/fuzz_values: $(VALUE_OBJS)
$(BUILD)/fuzz_values: LIBS += -no-pie -Wl,--unresolved-symbols=ignore-in-object-files
$(BUILD)/fuzz_values.o $(VALUE_OBJS): CFLAGS += -D_GNU_SOURCE -isystem $(shell pg_config --includedir-server)

$(BUILD)/%.o: %.c | $(PROTO).h
	@$(COMPILE)

$(PROTO).o: $(PROTO).c
	@$(COMPILE)

$(PROTO).c $(PROTO).h &: $(ROOT)/src/format/footer.proto
	@mkdir -p $(BUILD)
	@protoc-c --proto_path=$(<D) --c_out=$(BUILD) $<

clean:
	rm -rf $(BUILD)

.PHONY: replay run clean

-include $(wildcard $(BUILD)/*.d)
