-- question: Which launches in the window have no work, and which work has no launch?
SELECT orphan.* FROM _unlinked_event AS orphan ASOF JOIN _window ON _window.ts <= orphan.ts WHERE orphan.ts < _window.end_ts
