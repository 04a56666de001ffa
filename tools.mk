# Convenience targets.  Each installs the packages that it lacks, builds a private copy of the
# sources and uses a cluster of its own.  All respect PG_CONFIG, and keep what lasts between runs
# in ZONED_CACHE (default /var/tmp/zoned_fdw-UID).  See also scripts/dev.
#
#   demo          archive and query a sample log
#   quick         the tests to run between commits: the quicker ones, with assertions, built incrementally
#   test          run the tests, and leave results and logs in build/test-MAJOR
#                   SUITES="regress tap"            of those, isolation, cases, queries, histories, writes,
#                                                   specs, postgres, django, layers, unit and fuzz
#                   JOBS=3                          how many suites, and TAP tests, run at once
#                   REGRESS="a b"                   only these of sql/, after the setup
#                   ISOLATION="a b"                 only these of specs/
#                   PROVE_TESTS=t/x.pl              only these of t/
#                   CASES=writer/                   only the scripts of test/cases that match
#                   SPECS=lock                      only those of PostgreSQL's isolation specs that match
#                   POSTGRES_TESTS="a b"            only these of PostgreSQL's regression scripts
#                   SEED=0                          of the random queries, histories and writes
#                   QUERY_COUNT=12000 HISTORY_COUNT=24 WRITE_COUNT=200
#                   HISTORY_KIND=sessions           only those histories, or only migrations
#                   QUERY_NUMBER=17                 only this one of the queries
#                   QUERY_CLIENTS=2                 the processes that run them
#                   ZONED_MINIO=program             for object storage; default: conda-forge's
#                   CHECKS=1                        with assertions, clobbered memory and lowered thresholds
#                   VALGRIND=1                      the regression suite's server under Valgrind
#                   WORKSPACE=name                  build incrementally; results in build/name-MAJOR
#   test-majors   the same on MAJORS="15 16 17 18", from conda-forge where need be, with -Werror
#   lint          run LINTERS="format tidy shell perl python"
#   bench         compare with the heap and DuckDB
#                   PARTS=queries                   of that, application, live, growth, files, plans and costs; or "*"
#                   LIVE_ROWS="1000000 10000000"    the sizes of the part "live"
#                   GROWTH_ROWS="1000000 10000000"  the sizes of the part "growth"
#                   ROWS=10000000 SEED=0            the events to generate
#                   SYSTEMS="zoned* duckdb"         of zoned, zoned_text, zoned_auto, stored,
#                                                   duckdb, parquet, indexed, brin, heap and bucket
#                   QUERIES="needle/* scan/like"    see bench/sql/
#                   FLIGHTS=flights-3m.csv.zst      real data as well
#                   REWRITE=always or never         the zoned files; default: when the build changed
#                   MARKDOWN=page.md CHART=x.svg    replace a page's tables; draw the times
#                   BENCH_DATA=directory            where the data stays; default ZONED_CACHE/bench
#                   BENCH_PYTHON=python             one with psycopg, and duckdb and pyarrow if wanted
#   bench-docs    all parts, into docs/performance.md; give it FLIGHTS
#   dist, deb     make a PGXN archive of the last commit, or a Debian package, in build/
#   test-release  run the README's example from the archive, the package and a clone

SCRIPTED = demo quick test test-majors lint bench dist deb test-release

.PHONY: $(SCRIPTED) bench-docs tapcheck
$(SCRIPTED):
	@scripts/$@

bench-docs:
	@PARTS='*' REWRITE=always MARKDOWN=docs/performance.md CHART=docs/performance.svg scripts/bench

REGRESS_OUTPUT = $(shell scripts/regress-output)
REGRESS_OPTS += --encoding=UTF8 --outputdir=$(REGRESS_OUTPUT)
ISOLATION_OPTS += --load-extension=zoned_fdw --outputdir=$(REGRESS_OUTPUT)

# Apart from installcheck, because the TAP tests start servers and so cannot run as root.
tapcheck:
	$(prove_installcheck)

ifeq ($(PGXS),)
.DEFAULT_GOAL = all
all install installcheck tapcheck clean: no-pgxs
no-pgxs:
	$(error $(PG_CONFIG) finds no PGXS: install PostgreSQL's server headers, or run "make demo")
endif
