"""Short lists of function words."""

STOP_WORDS = {
    # articles and quantifiers; pronouns; auxiliaries; prepositions; conjunctions; adverbs;
    # and what is left of contractions once the apostrophe has split them
    "en": """
        a an the this that these those each every either neither some any no all both few many much
        more most other another such own same
        i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his
        himself she her hers herself it its itself they them their theirs themselves who whom whose
        which what
        am is are was were be been being have has had having do does did doing can could may might
        must shall should will would
        about above across after against along among around as at before behind below between by
        down during for from in into of off on onto out over per since through to toward towards
        under until up upon with within without
        and or but nor so yet if because although though while whether unless than
        not also again just only very too then there here when where why how now however
        s t d ll m re ve don doesn didn isn aren wasn weren hasn haven hadn couldn shouldn wouldn
    """.split(),
    # particles; pronouns; prepositions; conjunctions; adverbs and auxiliaries
    "zh": """
        的 地 得 了 着 过 之 所 等 吗 呢 吧 啊 呀 嘛 啦
        我 你 您 他 她 它 我们 你们 他们 她们 它们 咱们 自己 这 那 其 此 该 各 每 某
        这个 那个 这些 那些 这样 那样 这里 那里 这种 什么 怎么 哪 谁 一个 一些 个
        在 从 到 对 向 于 把 被 给 为 以 由 比 跟 同 对于 关于 为了 通过 上 下 中 里
        和 与 及 或 并 而 但 则 以及 或者 并且 而且 但是 可是 不过 因为 所以 因此 由于
        如果 虽然 然后 还是
        是 有 不 没 没有 也 都 就 还 又 再 才 只 很 更 最 太 已 已经 将 要 会 能 可以 就是
    """.split(),
}
