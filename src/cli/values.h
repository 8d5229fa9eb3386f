/* The values that options take. */
#pragma once

/* Fills `field` and gives nullptr, or gives what the text should have been, or "" once it has said what is wrong. */
typedef const char *value_parser(char *text, void *field);

value_parser parse_flag;                                                 /* bool */
value_parser parse_text, parse_pattern, parse_name_pattern, parse_ranks; /* const char * */
value_parser parse_count, parse_threads;                                 /* unsigned */
value_parser parse_size, parse_memory;                                   /* uint64_t */
value_parser parse_from, parse_to;                                       /* struct tracemount_options */
value_parser parse_steps;                                                /* struct step_range */
value_parser parse_thresholds;                                           /* struct thresholds */
value_parser parse_shard;                                                /* struct shard */
