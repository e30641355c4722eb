// The facts about a line's labels and model, and its other scores.

function showLearning({ view, revision, frozen }) {
  const { scores, budget, checkpoints } = view;
  const some = (count, words) => count > 0 && `${whole(count)} ${words}`;
  fillFacts("learning", [
    ["Model", `${view.model}, on ${counted(scores.features.length, "feature")}`],
    ["Revision", `${whole(revision)}${frozen ? ", frozen" : ""}`],
    ["Checkpoints", !report && checkpoints.length > 0 && `revisions ${checkpoints.join(", ")}`],
    ["Labels", `${whole(scores.labels)}, of which ${whole(scores.scored)} checked a prediction`],
    [
      "Label budget",
      budget &&
        `${setting(budget.share)} of the readings: ${whole(budget.asked)} asked for, ${whole(budget.answered)} answered`,
    ],
    ["Doubted labels", some(scores.doubted_labels, "came in a burst that contradicted the model") || "none"],
    ["Corrected labels", some(scores.corrections, "replaced an earlier one")],
    ["Unmatched labels", some(scores.unknown_labels, "found no waiting reading")],
    ["Waiting", !report && `${counted(scores.waiting, "reading")}, for a label`],
    ["Gave up waiting", some(scores.evicted, "readings left before any label came")],
    ["Reused ids", some(scores.reused_ids, "readings took the place of one that was waiting")],
    ["Unusable values", some(scores.invalid_values, "counted as missing")],
  ]);
}

// Where the hard items are labelled first, the scores of the labelled items are not those of the belt.
function sampleCaution({ accuracy, estimated: { accuracy_interval: belt } }) {
  if (!belt || (accuracy >= belt[0] && accuracy <= belt[1])) return null;
  return ` The labelled items are no random sample of the belt: ${percent(accuracy)} of them were predicted right.`;
}

function showDetails({ view: { scores } }) {
  const { majority, repeat_last: repeat } = scores.baselines;
  const facts = [
    ["Expected accuracy", scores.expected_accuracy, percent, "from the probabilities alone"],
    ["Sensors alone", scores.sensors_alone_accuracy, percent, "without using the order of the labels"],
    ["Balanced accuracy", scores.balanced_accuracy, percent, "counting each class alike however rare it is"],
    ["Kappa", scores.kappa, decimal, "where 0 is chance and 1 is perfect"],
    ["Kappa-M", scores.kappa_m, decimal, `where 0 is guessing the commonest class (${percent(majority)} right)`],
    ["Kappa-T", scores.kappa_t, decimal, `where 0 is repeating the last label (${percent(repeat)} right)`],
    ["Log loss", scores.log_loss, decimal, "where lower means better probabilities"],
  ].filter(([, score]) => score != null);
  reveal("details-part", facts.length);
  fill("details-hint", scores.scored > 0 && "All but the first are of the labelled items.", sampleCaution(scores));
  fillFacts(
    "details",
    facts.map(([name, score, written, meaning]) => [name, `${written(score)}, ${meaning}`]),
  );
}

function showRecording() {
  const facts = [
    ...(report?.roles ?? []).map(([role, names]) => [role, names.join(", ")]),
    ...(report?.notes ?? []).map((text) => ["Note", text]),
  ];
  if (reveal("recording-part", facts.length)) fillFacts("recording", facts);
}
