/* Speeds up the loops of a compiled regular expression. Included in libregexp.c.

   In /\d+px/, the loop over `\d` saves a state at each digit to try `px` from. No digit can start `px`, so those states
   are useless. Such a loop's split becomes REOP_skip, which first passes over every character that the loop takes and
   that cannot start what follows. The search for a start is a loop too, over any character. */

/* For characters below 256. The rest take the slow way. */
typedef struct { uint8_t has[256]; } CharSet;

/* Instructions that are looked at for one loop, and for the search, before giving up. */
#define LOOP_BUDGET 40
#define SEARCH_BUDGET 400
#define SPLIT_SIZE 5
#define SEARCH_SIZE 11

static int size_of(const uint8_t *pc)
{
    int size = reopcode_info[*pc].size;
    if (*pc == REOP_range || *pc == REOP_range_i) return size + 4 * get_u16(pc + 1);
    if (*pc == REOP_range32 || *pc == REOP_range32_i) return size + 8 * get_u16(pc + 1);
    return *pc >= REOP_back_reference && *pc <= REOP_backward_back_reference_i ? size + pc[1] : size;
}

/* Every jump ends with its distance. */
static const uint8_t *target_of(const uint8_t *pc) { return pc + size_of(pc) + (int)get_u32(pc + size_of(pc) - 4); }

static void add_range(CharSet *set, uint32_t low, uint32_t high)
{
    if (low < 256) memset(set->has + low, 1, (high < 256 ? high : 255) - low + 1);
}

/* Adds what the instruction takes, or says that it is not one that takes one character. Case outside ASCII is not
   followed: `may_overstate` says which way to err. */
static bool add_taken(CharSet *set, const uint8_t *pc, bool is_unicode, bool may_overstate)
{
    CharSet listed = {0};
    switch (*pc) {
    case REOP_char: case REOP_char_i: add_range(&listed, get_u16(pc + 1), get_u16(pc + 1)); break;
    case REOP_char32: case REOP_char32_i: break;
    case REOP_range: case REOP_range_i:
        for (const uint8_t *pair = pc + 3; pair < pc + size_of(pc); pair += 4) add_range(&listed, get_u16(pair), get_u16(pair + 2));
        break;
    case REOP_range32: case REOP_range32_i:
        for (const uint8_t *pair = pc + 3; pair < pc + size_of(pc); pair += 8) add_range(&listed, get_u32(pair), get_u32(pair + 4));
        break;
    case REOP_any: case REOP_dot:
        add_range(&listed, 0, 255);
        listed.has['\n'] = listed.has['\r'] = *pc == REOP_any;
        break;
    case REOP_space: case REOP_not_space:
        for (int c = 0; c < 256; c++) listed.has[c] = !lre_is_space(c) == (*pc == REOP_not_space);
        break;
    default: return false;
    }
    bool folds = *pc == REOP_char_i || *pc == REOP_char32_i || *pc == REOP_range_i || *pc == REOP_range32_i;
    if (folds) for (int c = 0; c < 256; c++) set->has[c] |= c < 128 ? listed.has[lre_canonicalize(c, is_unicode)] : may_overstate;
    else for (int c = 0; c < 256; c++) set->has[c] |= listed.has[c];
    return true;
}

typedef struct {
    CharSet firsts;
    int budget;
    bool is_unicode;
} Lookout;

/* Adds each character before which the code at `pc` might match. False if that is not known. */
static bool add_firsts(Lookout *look, const uint8_t *pc)
{
    for (; look->budget-- > 0; pc += size_of(pc)) {
        switch (*pc) {
        case REOP_line_start:
        case REOP_line_start_m: case REOP_line_end_m: case REOP_save_start: case REOP_save_end: case REOP_save_reset:
        case REOP_set_i32: case REOP_set_char_pos: case REOP_check_advance: case REOP_word_boundary:
        case REOP_word_boundary_i: case REOP_not_word_boundary: case REOP_not_word_boundary_i:
            break;
        case REOP_goto:
            return add_firsts(look, target_of(pc));
        case REOP_split_goto_first: case REOP_split_next_first: case REOP_loop: case REOP_loop_split_goto_first:
        case REOP_loop_split_next_first: case REOP_loop_check_adv_split_goto_first: case REOP_loop_check_adv_split_next_first:
            if (!add_firsts(look, target_of(pc))) return false;
            break;
        default:
            return *pc == REOP_line_end || add_taken(&look->firsts, pc, look->is_unicode, true);
        }
    }
    return false;
}

/* Whether every way from `pc` starts with a `^` that is not per line. */
static bool is_anchored_at(const uint8_t *pc, int *budget)
{
    for (; (*budget)-- > 0; pc += size_of(pc)) {
        if (*pc == REOP_line_start) return true;
        bool is_split = *pc == REOP_split_goto_first || *pc == REOP_split_next_first;
        if (is_split ? !is_anchored_at(target_of(pc), budget) : *pc != REOP_save_start && *pc != REOP_save_reset) return false;
    }
    return false;
}

static bool only_ends(const uint8_t *pc)
{
    while (*pc == REOP_save_end) pc += size_of(pc);
    return *pc == REOP_match;
}

/* What may be skipped at the split at `pc`. False if it is not that of a loop over one character. */
static bool find_skipped(CharSet *skipped, const uint8_t *pc, bool is_unicode, int budget)
{
    const uint8_t *next = pc + SPLIT_SIZE, *target = target_of(pc);
    bool is_backward = target < pc;
    const uint8_t *body = is_backward ? target : next, *exit = is_backward ? next : target, *end = body + size_of(body);
    if (is_backward ? end != pc : end >= exit || *end != REOP_goto || target_of(end) != pc) return false;
    if (!add_taken(skipped, body, is_unicode, false)) return false;
    bool is_greedy = (*pc == REOP_split_goto_first) == is_backward;
    if (is_greedy && only_ends(exit)) return true;
    Lookout look = {.budget = budget, .is_unicode = is_unicode};
    if (!add_firsts(&look, exit)) return false;
    for (int c = 0; c < 256; c++) skipped->has[c] &= !look.firsts.has[c];
    return memchr(skipped->has, 1, sizeof skipped->has) != NULL;
}

/* Whether the pattern starts with a loop such as `\d+`. If it fails from one digit, it then fails from each later digit of
   that run, since it has already tried every way to go on from those. A back reference could tell the two apart. */
static bool starts_with_run(CharSet *run, const uint8_t *pc, const uint8_t *end, bool is_unicode)
{
    while (*pc == REOP_save_start) pc += size_of(pc);
    const uint8_t *split = pc + size_of(pc);
    if (split >= end || (*split != REOP_split_goto_first && *split != REOP_split_next_first) || target_of(split) != pc) return false;
    for (const uint8_t *at = pc; at < end; at += size_of(at))
        if (*at >= REOP_back_reference && *at <= REOP_backward_back_reference_i) return false;
    return add_taken(run, pc, is_unicode, false);
}

/* REOP_skip's operand is the distance to a copy of the split, which is followed by the set. Those go after the code. */
static void add_skips(REParseState *s, bool is_sticky)
{
    size_t size = s->byte_code.size;
    uint8_t *original = lre_realloc(s->opaque, NULL, size);
    if (!original) return;
    memcpy(original, s->byte_code.buf, size);
    size_t at = RE_HEADER_LEN;
    int budget = SEARCH_BUDGET;
    if (!is_sticky && is_anchored_at(original + at + SEARCH_SIZE, &budget)) {
        s->byte_code.buf[at] = REOP_goto;
        at += SEARCH_SIZE;
    }
    for (; at < size; at += size_of(original + at)) {
        CharSet skipped = {0};
        if (original[at] != REOP_split_goto_first && original[at] != REOP_split_next_first) continue;
        if (!find_skipped(&skipped, original + at, s->is_unicode, at == RE_HEADER_LEN ? SEARCH_BUDGET : LOOP_BUDGET)) continue;
        size_t distance = s->byte_code.size - at;
        if (dbuf_put(&s->byte_code, original + at, SPLIT_SIZE) || dbuf_put(&s->byte_code, skipped.has, sizeof skipped)) break;
        s->byte_code.buf[at] = REOP_skip;
        put_u32(s->byte_code.buf + at + 1, distance);
    }
    /* REOP_pass_run takes the place of the search's `any` and `goto`. Its operand is the distance to the set. */
    CharSet run = {0};
    at = RE_HEADER_LEN + SPLIT_SIZE;
    size_t distance = s->byte_code.size - at;
    if (!is_sticky && starts_with_run(&run, original + RE_HEADER_LEN + SEARCH_SIZE, original + size, s->is_unicode) &&
        !dbuf_put(&s->byte_code, run.has, sizeof run)) {
        s->byte_code.buf[at] = REOP_pass_run;
        put_u32(s->byte_code.buf + at + 1, distance);
    }
    lre_realloc(s->opaque, original, 0);
}
