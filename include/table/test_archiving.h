/*
 * test_archiving.h
 *	  The setting zoned_test.archive_each_statement, which only a build with CHECKS=1 has.
 */
#ifndef ZONED_TEST_ARCHIVING_H
#define ZONED_TEST_ARCHIVING_H

extern void test_archiving_init(void);

#endif
