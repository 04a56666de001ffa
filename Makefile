EXTENSION = zoned_fdw
MODULE_big = zoned_fdw
DATA = zoned_fdw--1.0.sql zoned_fdw--1.0--1.1.sql zoned_fdw--1.0.control zoned_fdw--1.1.control
DATA_built = zoned_fdw--1.2.sql zoned_fdw--1.1--1.2.sql
SCRIPTS_built = zoned_inspect
PGFILEDESC = "zoned_fdw - columnar files with several zone maps"

# The format and the codecs build without the server.
PROTO = src/format/footer.pb-c
CORE_OBJS = $(sort $(PROTO).o $(patsubst %.c,%.o,$(wildcard src/format/*.c src/codec/*.c)))
SERVER_DIRS = s3 store types document expr maps catalog write scan aggregate plan table fdw ddl commands
OBJS = $(CORE_OBJS) $(patsubst %.c,%.o,$(wildcard src/*.c $(SERVER_DIRS:%=src/%/*.c)))

CLI_OBJS = $(patsubst %.c,%.o,$(wildcard src/cli/*.c))
CORE_LIBS = -lxxhash -lprotobuf-c -lzstd -lm

# CHECKS=1 turns our assertions on, and clobbers memory that we free.
PG_CPPFLAGS = -Iinclude -Isrc/format $(if $(CHECKS),-DZONED_CHECKS,-DNDEBUG)
PG_CFLAGS = -O3 -std=gnu11 -fvisibility=hidden -MMD -MP
SHLIB_LINK = $(CORE_LIBS) -lcurl -lexpat
EXTRA_CLEAN = $(PROTO).c $(PROTO).h $(CLI_OBJS) $(OBJS:.o=.d) $(CLI_OBJS:.o=.d)

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
ISOLATION = $(sort $(basename $(notdir $(wildcard specs/*.spec))))

# JIT inlining has nothing to gain here, and would need clang.
override with_llvm = no

PG_CONFIG ?= pg_config
# Empty until PostgreSQL is installed, which the targets in tools.mk see to.
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
include $(PGXS)

$(PROTO).c $(PROTO).h &: src/format/footer.proto
	protoc-c --proto_path=src/format --c_out=src/format $<

# A new database and an update run the same numbered parts, so they end with the same objects.
SQL_PARTS = $(sort $(wildcard extension/[0-9]*.sql))

zoned_fdw--1.2.sql: extension/start.sql extension/new_database.sql $(SQL_PARTS)
	cat $^ >$@

zoned_fdw--1.1--1.2.sql: extension/start.sql $(SQL_PARTS) extension/from_1.1.sql
	cat $^ >$@

zoned_inspect: $(CLI_OBJS) $(CORE_OBJS)
	$(CC) $(CFLAGS) -o $@ $^ $(CORE_LIBS) -ljson-c

$(OBJS) $(CLI_OBJS): | $(PROTO).h

-include $(OBJS:.o=.d) $(CLI_OBJS:.o=.d)

include tools.mk
