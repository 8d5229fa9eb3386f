/* The experiment.xml that names the samples of hpctrace.h. */
#ifndef TESTS_TOOLS_EXPERIMENT_XML_H
#define TESTS_TOOLS_EXPERIMENT_XML_H

#include <inttypes.h>

#include "hpctrace.h"

enum {
    MAIN_PROCEDURE = 1000,
    FIRST_PHASE_PROCEDURE = 1100,
    FIRST_KERNEL_PROCEDURE = 1200
};

static inline void put_xml_tree(void)
{
    unsigned node = 2;
    printf("<PF i=\"1\" n=\"%d\" lm=\"1\">\n", MAIN_PROCEDURE);
    for (unsigned phase = 0; phase < PHASES; phase++) {
        printf("<C i=\"%u\"><PF i=\"%u\" n=\"%u\" lm=\"1\">\n", node, node + 1, FIRST_PHASE_PROCEDURE + phase);
        node += 2;
        for (unsigned k = phase * KERNELS_PER_PHASE; k < (phase + 1) * KERNELS_PER_PHASE; k++, node += 3)
            printf("<C i=\"%u\"><PF i=\"%u\" n=\"%u\" lm=\"1\"><S i=\"%u\" it=\"%u\"/></PF></C>\n", node, node + 1,
                   FIRST_KERNEL_PROCEDURE + k, node + 2, kernel_id(k));
        puts("</PF></C>");
    }
    puts("</PF>");
}

static inline void write_experiment_xml(const struct database *database, const char *version)
{
    start_file(database->folder, "experiment.xml");
    printf("<?xml version=\"1.0\"?>\n<HPCToolkitExperiment version=\"%s\">\n", version);
    puts("<Header n=\"app\"/>\n<SecCallPathProfile i=\"0\" n=\"app\">\n<SecHeader>");
    if (version[0] == '4')
        puts("<IdentifierNameTable><Identifier i=\"0\" n=\"SUMMARY\"/><Identifier i=\"1\" n=\"NODE\"/>"
             "<Identifier i=\"2\" n=\"RANK\"/><Identifier i=\"3\" n=\"THREAD\"/></IdentifierNameTable>");
    printf("<TraceDBTable><TraceDB i=\"0\" u=\"1000000000\" db-glob=\"*.hpctrace\" db-min-time=\"%llu\" "
           "db-max-time=\"%" PRIu64 "\" db-header-sz=\"32\"/></TraceDBTable>\n",
           FIRST_TIME, latest_time(database));
    puts("<LoadModuleTable><LoadModule i=\"1\" n=\"app\"/></LoadModuleTable>");
    printf("<ProcedureTable>\n<Procedure i=\"%d\" n=\"main\"/>\n", MAIN_PROCEDURE);
    for (unsigned phase = 0; phase < PHASES; phase++)
        printf("<Procedure i=\"%u\" n=\"phase_%u\"/>\n", FIRST_PHASE_PROCEDURE + phase, phase);
    for (unsigned k = 0; k < KERNELS; k++)
        printf("<Procedure i=\"%u\" n=\"kernel_%02u\"/>\n", FIRST_KERNEL_PROCEDURE + k, k);
    puts("</ProcedureTable>\n</SecHeader>\n<SecCallPathProfileData>");
    put_xml_tree();
    puts("</SecCallPathProfileData>\n</SecCallPathProfile>\n</HPCToolkitExperiment>");
}

#endif
