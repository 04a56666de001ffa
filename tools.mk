# Convenience targets.  Each installs the packages that it lacks, builds a private copy of the
# sources and uses a cluster of its own.  All respect PG_CONFIG, and keep what lasts between runs
# in ZONED_CACHE (default /var/tmp/zoned_fdw-UID).  See also scripts/dev.
#
#   demo          write and query a sample log
#   test          run the tests, and leave results and logs in build/test-MAJOR
#                   SUITES="regress tap unit fuzz"  only these suites
#                   REGRESS="a b"                   only these of sql/, after the setup
#                   PROVE_TESTS=t/x.pl              only these of t/
#                   VALGRIND=1                      the regression suite's server under Valgrind
#                   WORKSPACE=name                  build incrementally; results in build/name-MAJOR

SCRIPTED = demo test

.PHONY: $(SCRIPTED) tapcheck
$(SCRIPTED):
	@scripts/$@

REGRESS_OUTPUT = $(shell scripts/regress-output)
REGRESS_OPTS += --outputdir=$(REGRESS_OUTPUT)

# Apart from installcheck, because the TAP tests start servers and so cannot run as root.
tapcheck:
	$(prove_installcheck)

ifeq ($(PGXS),)
.DEFAULT_GOAL = all
all install installcheck tapcheck clean: no-pgxs
no-pgxs:
	$(error $(PG_CONFIG) finds no PGXS: install PostgreSQL's server headers, or run "make demo")
endif
