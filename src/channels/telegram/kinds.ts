/** A message that waits for its conversation's earlier ones. */
export const MESSAGE_RUN = 'telegram';
/** A button or a command that must get through while a turn is under way. */
export const CONTROL_RUN = 'telegram-control';
export const REPLY_RUN = 'telegram-reply';
/** Takes the buttons off a message that can no longer be answered. */
export const SPENT_BUTTONS_RUN = 'telegram-spent-buttons';
